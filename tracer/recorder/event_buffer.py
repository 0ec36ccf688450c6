"""Collects the sensors' events, losses and alarms, and sends the events to the host in order."""

import threading
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from tracer import protocol

Row = dict[str, Any]
"""An event's fields, as ``tracer.events`` names them, with ``time`` in microseconds on the sandbox's clock."""

_ROWS_PER_FRAME = 2000
_BYTES_PER_ROW = 400  # larger events count as several, so that the limit also bounds the file


class EventBuffer:
    def __init__(self, channel: protocol.FrameWriter, wake: Callable[[], None]) -> None:
        self.rows: list[Row] = []
        self.recording = False
        self.is_private = False
        """The events stay in the recorder."""
        self.event_limit = 0
        self.losses: dict[str, tuple[int, str]] = {}
        self.alarm: tuple[str, str] | None = None
        """Why the running command must be ended: a kind of case error, and a message."""
        self._channel = channel
        self._wake = wake
        self._sent = 0
        self._sending = threading.Lock()

    def add(self, row: Row) -> None:
        if self.recording:
            row["time"] = monotonic_ns() // 1000
            self.rows.append(row)

    def lose(self, sensor: str, reason: str, count: int = 1) -> None:
        earlier, first_reason = self.losses.get(sensor, (0, reason))
        self.losses[sensor] = earlier + count, first_reason
        if earlier < 100:
            self.add({"type": "gap", "sensor": sensor, "reason": reason, "lost": count})

    def end_case(self, kind: str, message: str) -> None:
        if self.alarm is None:
            self.alarm = kind, message
            self._wake()

    def flush(self) -> None:
        """Blocks while the host is behind, and so in time does the agent."""
        with self._sending:
            while not self.is_private and (batch := self.rows[:_ROWS_PER_FRAME]):
                del self.rows[: len(batch)]
                payload = protocol.encode_json(batch).encode()
                self._channel.send(protocol.EVENTS, payload=payload)
                self._sent += max(len(batch), len(payload) // _BYTES_PER_ROW)
                if self._sent > self.event_limit > 0:
                    self.end_case("limit", f"The case made more than {self.event_limit} events (limits.events).")
