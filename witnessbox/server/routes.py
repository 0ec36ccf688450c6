"""Takes a request to its contract, once its token, type and size have been checked."""

import json
from collections.abc import Iterable
from http import HTTPStatus
from typing import Final, NoReturn

from sandbox.gateway.http import Request
from witnessbox.core.text import storable
from witnessbox.server import agentbeat, promptbeat
from witnessbox.server.lab import Lab
from witnessbox.server.rejection import Json, Rejection, bad_request
from witnessbox.server.token import Token

MAX_BODY_BYTES: Final = 2**20


def answer(lab: Lab, token: Token, request: Request, body: Iterable[bytes]) -> Json:
    """Raises Rejection. The body is not read until the request has been let in."""
    route = (request.method, path := request.target.partition("?")[0])
    if route == ("GET", "/healthz"):
        return agentbeat.health(lab)
    if not token.admits(request.header("authorization")):
        raise Rejection(HTTPStatus.UNAUTHORIZED, "unauthorized", "Send the server's token as `Authorization: Bearer`.")
    if route == ("POST", "/eval/run"):
        return promptbeat.evaluate(lab, _read_object(request, body))
    if route == ("POST", agentbeat.INVOCATIONS):
        return agentbeat.invoke(lab, request, _read_object(request, body))
    if request.method == "GET" and path.startswith(agentbeat.EVIDENCE):
        return agentbeat.evidence(lab, path.removeprefix(agentbeat.EVIDENCE))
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
