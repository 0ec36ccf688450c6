"""Requests to a model's provider. The API key is added here, and removed here from whatever comes back."""

import json
import logging
import threading
from collections.abc import Mapping

import httpx

from sandbox.models.model import ApiEndpoint, BrokenReply, ModelError, RequestRejected
from sandbox.models.protocols import Json, WireProtocol

log = logging.getLogger(__name__)

_MAX_REPLY_BYTES = 64 * 2**20
_MAX_WAIT_S = 60
_TIMEOUT = httpx.Timeout(600, connect=15)
_REJECTIONS = (400, 413, 422)
_RETRYABLE = (408, 409, 429)
# Local servers take stand-ins such as "none" or "EMPTY", which are also ordinary words.
_SHORTEST_SECRET = 8


class _Busy(BrokenReply):
    def __init__(self, message: str, retry_after: str) -> None:
        super().__init__(message)
        self.wait_s = min(int(retry_after), _MAX_WAIT_S) if retry_after.isdecimal() else None


class Upstream:
    """The HTTP client for a model's provider, with retries. Safe to share between threads."""

    def __init__(self, endpoint: ApiEndpoint, protocol: WireProtocol) -> None:
        self._endpoint = endpoint
        self._protocol = protocol
        self._key = endpoint.key
        self._url = endpoint.base_url + endpoint.provider.version_path + protocol.path
        self._client: httpx.Client | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if self._client is not None:
                self._client.close()

    def ask(self, request: Json, headers: Mapping[str, str]) -> Json:
        """The whole reply. Nothing of a failed attempt is passed on, so trying again is safe."""
        content = json.dumps(request, separators=(",", ":")).encode()
        waits = list(self._endpoint.retry_waits_s)
        while True:
            try:
                reply = self._protocol.parse_reply(self._fetch(content, headers))
                # Only now is a key whole that the stream split between deltas.
                redacted: Json = json.loads(self._redact(json.dumps(reply)))
                return redacted
            except RequestRejected as rejection:
                body = self._redact(rejection.body.decode()).encode()
                raise RequestRejected(self._redact(str(rejection)), rejection.status, body) from None
            except (BrokenReply, httpx.HTTPError) as failure:
                cause = str(failure) if isinstance(failure, BrokenReply) else f"{type(failure).__name__}: {failure}"
                asked_for = failure.wait_s if isinstance(failure, _Busy) else None
            log.debug("A model request failed, with %d retries left: %s", len(waits), self._redact(cause))
            if not waits or self._closed.wait(waits[0] if asked_for is None else asked_for):
                attempts = len(self._endpoint.retry_waits_s) - len(waits) + 1
                host = httpx.URL(self._url).netloc.decode()
                raise ModelError(self._redact(f"no reply from {host} in {attempts} attempts: {cause}"))
            del waits[0]

    def _open_client(self) -> httpx.Client:
        with self._lock:
            if self._closed.is_set():
                raise ModelError("the request was given up")
            try:
                self._client = self._client or httpx.Client(timeout=_TIMEOUT)
            except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
                raise ModelError(f"{error}; check the proxy and certificate variables, such as ALL_PROXY") from None
            return self._client

    def _fetch(self, content: bytes, headers: Mapping[str, str]) -> bytes:
        with self._open_client().stream("POST", self._url, content=content, headers=self._headers(headers)) as response:
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_REPLY_BYTES or self._closed.is_set():
                    raise ModelError(f"the reply was given up after {len(body):,} bytes")
        status = response.status_code
        if status == 200:
            return bytes(body)
        text = self._redact(_plain(bytes(body)))
        message = f"the provider answered HTTP {status}: {' '.join(text.split())[:500]}"
        if status in _RETRYABLE or status >= 500:
            raise _Busy(message, response.headers.get("retry-after", ""))
        if status in _REJECTIONS:
            raise RequestRejected(message, status, text.encode())
        provider = self._endpoint.provider
        suspect = provider.key_variable if status in (401, 403) else f"the model's name and {provider.url_variable}"
        raise ModelError(f"{message}; check {suspect}")

    def _headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        if self._protocol.name == "anthropic-messages":
            headers, credential = {"anthropic-version": "2023-06-01", **headers}, {"x-api-key": self._key}
        else:
            credential = {"authorization": f"Bearer {self._key}"}
        return {**headers, "content-type": "application/json", **(credential if self._key else {})}

    def _redact(self, text: str) -> str:
        if len(self._key) < _SHORTEST_SECRET:
            return text
        return text.replace(json.dumps(self._key)[1:-1], "[redacted]").replace(self._key, "[redacted]")


def _plain(body: bytes) -> str:
    """An error body without the optional JSON escapes that would hide a key from redaction."""
    try:
        return json.dumps(json.loads(body))
    except (ValueError, RecursionError):
        return body.decode(errors="replace")
