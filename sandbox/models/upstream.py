"""Requests to a model's provider. Credentials are added here, and removed here from whatever comes back."""

import json
import logging
import random
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx

from sandbox.models.endpoint import ApiEndpoint
from sandbox.models.errors import (
    BrokenReply,
    ModelError,
    NoAccess,
    ProviderBusy,
    RequestRejected,
    SafetyStop,
    lasting_error,
)
from sandbox.models.protocols import Json, WireProtocol
from witnessbox.core.cancellation import stop_if_cancelled

log = logging.getLogger(__name__)

_MAX_REPLY_BYTES = 64 * 2**20
_TIMEOUT = httpx.Timeout(600, connect=15)
_REJECTIONS = (400, 413, 422)
_RETRYABLE = (408, 409, 429)
# Only a provider that is busy gets the whole schedule of waits.
_QUICK_RETRIES = 5
# Well within the half hour that the least patient agent waits for a reply.
_GIVE_UP_AFTER_S = 900
_JITTER = 1.25
_POLL_S = 0.2


@dataclass(frozen=True)
class FailedAttempt:
    """A request that failed, and is about to be sent again."""

    cause: str
    took_s: float
    wait_s: float


class _Unreachable(BrokenReply):
    """No API answered. That is an outage if one did before, and otherwise a wrong setting."""


class Upstream:
    """The HTTP client for a model's provider, with retries. Safe to share between threads."""

    def __init__(self, endpoint: ApiEndpoint, protocol: WireProtocol) -> None:
        self._endpoint = endpoint
        self._protocol = protocol
        self._own_headers = endpoint.headers()
        self._secrets = endpoint.secrets()
        self._url = endpoint.base_url + endpoint.provider.version_path + protocol.path
        self._has_answered = False
        self._client: httpx.Client | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if self._client is not None:
                self._client.close()

    def ask(
        self, request: Json, headers: Mapping[str, str], on_retry: Callable[[FailedAttempt], None] = lambda _: None
    ) -> Json:
        """The whole reply. Nothing of a failed attempt is passed on, so trying again is safe."""
        content = json.dumps(request, separators=(",", ":")).encode()
        give_up_at, attempts = time.monotonic() + _GIVE_UP_AFTER_S, 0
        while True:
            began, attempts = time.monotonic(), attempts + 1
            try:
                return self._attempt(content, headers)
            except BrokenReply as failure:
                wait_s = self._wait_after(failure, attempts)
                if wait_s is None or time.monotonic() + wait_s > give_up_at:
                    is_setting = isinstance(failure, _Unreachable) and not self._has_answered
                    host = httpx.URL(self._url).netloc.decode()
                    message = f"no reply from {host} in {attempts} attempts: {failure}"
                    raise (NoAccess if is_setting else ModelError)(message) from None
                log.debug("A model request failed, and is sent again in %.1f s: %s", wait_s, failure)
                on_retry(FailedAttempt(str(failure), time.monotonic() - began, wait_s))
            self._pause(wait_s)

    def _attempt(self, content: bytes, headers: Mapping[str, str]) -> Json:
        try:
            # Only in the whole reply is a key whole that the stream split between deltas.
            reply = self._redact_json(self._protocol.parse_reply(self._fetch(content, headers)))
        except ModelError as error:
            error.args = (self._redact(str(error)),)
            if isinstance(error, RequestRejected):
                error.body = self._redact(error.body.decode()).encode()
            if isinstance(error, SafetyStop) and error.partial_reply:
                error.partial_reply = self._redact_json(error.partial_reply)
            raise error from None
        self._has_answered = True
        return reply

    def _wait_after(self, failure: BrokenReply, attempts: int) -> float | None:
        """None if no retry is left. The jitter keeps the cases of a run from all coming back at once."""
        is_outage = isinstance(failure, ProviderBusy) or (isinstance(failure, _Unreachable) and self._has_answered)
        waits = self._endpoint.retry_waits_s[: None if is_outage else _QUICK_RETRIES]
        if attempts > len(waits):
            return None
        asked_for = failure.wait_s if isinstance(failure, ProviderBusy) else None
        return (waits[attempts - 1] if asked_for is None else asked_for) * random.uniform(1, _JITTER)

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and not self._closed.wait(min(left, _POLL_S)):
            stop_if_cancelled()

    def _open_client(self) -> httpx.Client:
        with self._lock:
            if self._closed.is_set():
                raise ModelError("the request was given up")
            try:
                # The system's store is where a company puts its own certificate authority.
                self._client = self._client or httpx.Client(timeout=_TIMEOUT, verify=ssl.create_default_context())
            except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
                raise NoAccess(f"{error}; check the proxy and certificate variables, such as ALL_PROXY") from None
            return self._client

    def _fetch(self, content: bytes, headers: Mapping[str, str]) -> bytes:
        url_variable, body = self._endpoint.provider.url_variable, bytearray()
        try:
            with self._open_client().stream("POST", self._url, content=content, headers=self._headers(headers)) as got:
                for chunk in got.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES or self._closed.is_set():
                        raise ModelError(f"the reply was given up after {len(body):,} bytes")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            advice = f"check {url_variable} and HTTPS_PROXY"
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "add the server's certificate authority to the system's store, or name it in SSL_CERT_FILE"
            raise _Unreachable(f"{type(error).__name__}: {error}; {advice}") from None
        except httpx.ReadTimeout:
            raise BrokenReply(f"the provider sent nothing for {_TIMEOUT.read:g} s") from None
        except httpx.HTTPError as error:
            if body and got.status_code == 200:
                return bytes(body)  # it may end in the provider's own error, and is otherwise found to be cut off
            raise BrokenReply(f"{type(error).__name__}: {error}") from None
        if got.status_code != 200:
            raise self._error_of(got, bytes(body))
        if body.lstrip().startswith(b"<"):
            advice = f"check {url_variable}, and whether a proxy wants a login"
            raise _Unreachable(f"the server sent a web page in place of a model's reply; {advice}")
        return bytes(body)

    def _error_of(self, response: httpx.Response, body: bytes) -> ModelError:
        status, provider = response.status_code, self._endpoint.provider
        text = self._redact(_plain(body))
        message = f"the provider answered HTTP {status}: {' '.join(text.split())[:500]}"
        if lasting := lasting_error(message, text):
            return lasting
        if status in _RETRYABLE or status >= 500:
            if response.headers.get("x-should-retry") == "false":
                return ModelError(f"{message}; it asked not to be tried again")
            return ProviderBusy(message, _asked_wait_s(response.headers))
        if status in _REJECTIONS:
            return RequestRejected(message, status, text.encode())
        suspect = f"the model's name and {provider.url_variable}"
        if status in (401, 403):
            suspect = f"{self._endpoint.key_variable} and {provider.headers_variable}"
        elif status == 402:
            suspect = "the account's credit"
        elif status == 407:
            suspect = "the login in HTTPS_PROXY"
        # Once a request has got through, a firewall may be refusing only what this one holds.
        is_this_requests = self._has_answered and status not in (401, 402)
        return (ModelError if is_this_requests else NoAccess)(f"{message}; check {suspect}")

    def _headers(self, agents: Mapping[str, str]) -> dict[str, str]:
        version = {"anthropic-version": "2023-06-01"} if self._protocol.name == "anthropic-messages" else {}
        headers = {**version, **agents, "content-type": "application/json", **self._own_headers}
        # A list of features, to which the user's add.
        if "anthropic-beta" in agents and "anthropic-beta" in self._own_headers:
            headers["anthropic-beta"] += f",{agents['anthropic-beta']}"
        return headers

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(json.dumps(secret)[1:-1], "[redacted]").replace(secret, "[redacted]")
        return text

    def _redact_json(self, reply: Json) -> Json:
        redacted: Json = json.loads(self._redact(json.dumps(reply)))
        return redacted


def _asked_wait_s(headers: httpx.Headers) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (wait := float(headers[name])) >= 0:
                return wait / per_second
    with suppress(KeyError, ValueError, OverflowError):
        if (wait := parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()) > 0:
            return wait
    return None


def _plain(body: bytes) -> str:
    """An error body without the optional JSON escapes that would hide a key from redaction."""
    try:
        return json.dumps(json.loads(body))
    except (ValueError, RecursionError):
        return body.decode(errors="replace")
