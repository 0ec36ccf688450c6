"""Checks a request against the types in its provider's official SDK."""

from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter


@cache
def _adapter(protocol):
    if protocol == "anthropic-messages":
        from anthropic.types.beta.message_create_params import MessageCreateParams as params
    elif protocol == "openai-responses":
        from openai.types.responses.response_create_params import ResponseCreateParams as params
    else:
        from openai.types.chat.completion_create_params import CompletionCreateParams as params
    return TypeAdapter(params)


def validate_request(request, protocol):
    """Raises ``ValidationError``."""
    _exhaust(_adapter(protocol).validate_python(request))


def _exhaust(value):
    """The SDKs declare lists as iterables, whose items pydantic checks only as they are read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for item in value:
            _exhaust(item)
