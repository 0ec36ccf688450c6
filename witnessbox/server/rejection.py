"""How the server says no."""

from http import HTTPStatus
from typing import Any

Json = dict[str, Any]


class Rejection(Exception):
    """An error reply, in the shape that AgentBeat's contract gives it."""

    def __init__(self, status: HTTPStatus, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.body: Json = {"error": {"code": code, "message": message}, **details}


def bad_request(code: str, message: str) -> Rejection:
    return Rejection(HTTPStatus.BAD_REQUEST, code, message)


def unavailable(code: str, message: str) -> Rejection:
    return Rejection(HTTPStatus.SERVICE_UNAVAILABLE, code, message)
