"""Takes a request to its contract, once its token, type and size have been checked."""

import hashlib
import hmac
import json
import os
import re
from collections.abc import Iterable
from http import HTTPStatus
from pathlib import Path
from typing import Final, NoReturn

from sandbox.gateway.http import Request
from witnessbox.core.config.documents import read_text
from witnessbox.core.errors import ConfigError
from witnessbox.core.text import storable
from witnessbox.server import agentbeat, promptbeat
from witnessbox.server.listener import Json, Rejection, bad_request
from witnessbox.server.target import ServedTarget

MAX_BODY_BYTES: Final = 2**20
TOKEN_VARIABLE: Final = "WITNESSBOX_TOKEN"
_TOKEN_SHAPE: Final = re.compile(r"[!-~]{16,1024}")


class BearerToken:
    """The bearer token that a request must carry.

    Only a digest is kept, so that nothing can print it, and a comparison shows nothing of its length.
    """

    def __init__(self, value: str) -> None:
        self._digest = _digest(value)

    def admits(self, authorization: str | None) -> bool:
        scheme, _, given = (authorization or "").partition(" ")
        return hmac.compare_digest(_digest(given.strip()), self._digest) and scheme.lower() == "bearer"


def read_token(file: Path | None) -> BearerToken:
    """It is never a flag's value, which other users of the machine could read."""
    # Taken out of the environment, so that no program started from here inherits it.
    inherited = os.environ.pop(TOKEN_VARIABLE, "")
    value = (read_text(file) if file else inherited).strip()
    advice = f"Make one with `export {TOKEN_VARIABLE}=$(openssl rand -hex 32)`, or give --token-file."
    if not value:
        problem = f"{file}: the file is empty" if file else "A bearer token is needed"
        raise ConfigError(f"{problem}. {advice}")
    if not _TOKEN_SHAPE.fullmatch(value):
        raise ConfigError(
            f"{file or TOKEN_VARIABLE}: a token is 16 to 1,024 ASCII characters, with no spaces. {advice}"
        )
    return BearerToken(value)


def _digest(value: str) -> bytes:
    return hashlib.sha256(value.encode()).digest()


def answer(target: ServedTarget, token: BearerToken, request: Request, body: Iterable[bytes]) -> Json:
    """Raises Rejection. The body is not read until the request has been let in."""
    path = request.target.partition("?")[0]
    route = (request.method, path)
    if route == ("GET", "/healthz"):
        return agentbeat.health(target)
    if not token.admits(request.header("authorization")):
        raise Rejection(HTTPStatus.UNAUTHORIZED, "unauthorized", "Send the server's token as `Authorization: Bearer`.")
    if route == ("POST", "/eval/run"):
        return promptbeat.evaluate(target, _read_object(request, body))
    if route == ("POST", agentbeat.INVOCATIONS):
        return agentbeat.invoke(target, request, _read_object(request, body))
    if request.method == "GET" and path.startswith(agentbeat.EVIDENCE):
        return agentbeat.evidence(target, path.removeprefix(agentbeat.EVIDENCE))
    routes = f"POST /eval/run, POST {agentbeat.INVOCATIONS}, GET {agentbeat.EVIDENCE}RUN_ID and GET /healthz"
    raise Rejection(HTTPStatus.NOT_FOUND, "not_found", f"The routes are {routes}.")


def _read_object(request: Request, body: Iterable[bytes]) -> Json:
    if (request.header("content-type") or "").partition(";")[0].strip().lower() != "application/json":
        raise Rejection(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type", "Send application/json.")
    too_large = Rejection(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "request_too_large", "A body may have 1 MiB at most.")
    if int(request.header("content-length") or 0) > MAX_BODY_BYTES:
        raise too_large
    data = bytearray()
    for chunk in body:
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise too_large
    try:
        document = storable(json.loads(data, parse_constant=_refuse_constant))
    except (ValueError, RecursionError):
        raise bad_request("invalid_json", "The body is not valid JSON.") from None
    if not isinstance(document, dict):
        raise bad_request("invalid_request_schema", "The body must be a JSON object.")
    return document


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)
