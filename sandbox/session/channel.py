"""Lines of JSON to and from a live agent."""

import json
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from sandbox.agents.base import json_objects
from sandbox.session.client import RequestFailed
from sandbox.session.recording import AgentProcess

_TIME_TO_END_S = 20


class ProcessChannel:
    """The ``JsonChannel`` of an agent's process. Lines that are not JSON objects are passed over."""

    def __init__(self, process: AgentProcess) -> None:
        self._process = process
        self._unfinished = bytearray()
        self._received: deque[dict[str, Any]] = deque()
        self._deadline = threading.Timer(_TIME_TO_END_S, self._dismiss)
        self.was_dismissed = False
        """It was killed, since it outlasted the conversation."""

    def write(self, data: bytes) -> None:
        with suppress(RequestFailed):  # the agent has ended, which the next read shows
            self._process.write(data)

    def send(self, message: dict[str, Any]) -> None:
        self.write(json.dumps(message).encode() + b"\n")

    def receive(self) -> dict[str, Any] | None:
        while not self._received:
            if not (piece := self._process.read()):
                return None
            self._unfinished += piece
            if b"\n" in piece:
                whole, _, self._unfinished = self._unfinished.rpartition(b"\n")
                self._received.extend(json_objects(bytes(whole)))
        return self._received.popleft()

    def hang_up(self) -> None:
        self._deadline.start()
        with suppress(RequestFailed):
            self._process.close_input()

    def close(self) -> None:
        self._deadline.cancel()

    def _dismiss(self) -> None:
        self.was_dismissed = True
        self._process.kill()
