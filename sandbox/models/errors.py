"""Why a model gave no reply."""


class ModelError(Exception):
    """The message never holds the API key."""


class BrokenReply(ModelError):
    """A reply that was cut off, malformed, or ended by an error. Asking again may help."""


class RequestRejected(ModelError):
    """The provider found fault with the request itself. An agent may be able to repair it, say by compacting."""

    def __init__(self, message: str, status: int, body: bytes) -> None:
        super().__init__(message)
        self.status = status
        self.body = body
