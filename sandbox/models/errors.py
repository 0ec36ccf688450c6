"""The ways in which asking a model can fail."""

import json
import re
from typing import Any

from tracer.manifest import ProviderFailure

# These are looked for anywhere in an error, since a proxy quotes the provider's error inside a message of its own.
_SAFETY_STOP = re.compile(
    r"misalignment_policy_violation|cyber_policy|bio_policy|\bcontent_?policy_?violation|\bcontent_filter\b", re.I
)
_NO_FUNDS = re.compile(
    r"insufficient_quota|billing_(error|not_active)|credit.balance|spend_limit_exceeded|budget_exceeded"
    r"|reached your specified (workspace )?API usage limits",
    re.I,
)
_NO_MODEL = re.compile(r"model_not_found|DeploymentNotFound|invalid model name|model identifier is invalid", re.I)
_NO_WORKSPACE = re.compile(r"anthropic-workspace-id", re.I)
_BUSY = re.compile(r"overloaded|rate_limit|server_error|api_error|slow_down")
_REJECTION_CODES = ("context_length_exceeded", "invalid_prompt")


class ModelError(Exception):
    """A model gave no reply. The message never holds a credential."""

    failure: ProviderFailure = "unavailable"


class BrokenReply(ModelError):
    """A reply that broke off, was malformed, or ended in an error. Asking again may help."""


class ProviderBusy(BrokenReply):
    """An overload, a rate limit or an outage, which may last for minutes."""

    def __init__(self, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class NoAccess(ModelError):
    """A wrong key, model name or URL, or an empty quota. Every other request would fail as well."""

    failure = "no_access"


class SafetyStop(ModelError):
    """The provider's safety systems stopped the request. It must not be sent again."""

    failure = "blocked"

    def __init__(self, message: str, partial_reply: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.partial_reply = partial_reply


class RequestRejected(ModelError):
    """The provider found fault with the request itself. An agent may be able to repair it, say by compacting."""

    failure = "rejected"

    def __init__(self, message: str, status: int, body: bytes) -> None:
        super().__init__(message)
        self.status = status
        self.body = body


def lasting_error(message: str, error: str, partial_reply: dict[str, Any] | None = None) -> ModelError | None:
    """What the text of a provider's error shows, if that is something which no retry would mend."""
    if stop := _SAFETY_STOP.search(error):
        return SafetyStop(f"the provider's safety systems stopped the request ({stop[0]}); {message}", partial_reply)
    if _NO_FUNDS.search(error):
        return NoAccess(f"{message}; check the account's credit and spending limits")
    if _NO_MODEL.search(error):
        return NoAccess(f"{message}; check the model's name")
    if _NO_WORKSPACE.search(error):
        return NoAccess(f"{message}; set ANTHROPIC_CUSTOM_HEADERS to 'anthropic-workspace-id: ID'")
    return None


def provider_failure(error: Any, partial_reply: dict[str, Any] | None = None) -> ModelError:
    """An error in a reply with status 200. Responses reports even a request that is too long in this way."""
    details = error if isinstance(error, dict) else {}
    message = f"the provider reported: {details.get('message', error)}"
    if lasting := lasting_error(message, json.dumps(error), partial_reply):
        return lasting
    if details.get("type") == "invalid_request_error" or details.get("code") in _REJECTION_CODES:
        return RequestRejected(message, 400, json.dumps({"type": "error", "error": error}).encode())
    is_busy = _BUSY.search(f"{details.get('type')} {details.get('code')}")
    return ProviderBusy(message) if is_busy else BrokenReply(message)
