"""Turns Ctrl-C and its kin into an orderly stop."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

TERMINATING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PATIENCE_S = 5
"""A repeated signal is ignored for this long, so that an impatient second Ctrl-C cannot spoil the clean-up."""


class Interruption:
    """Whether a signal has asked the run to stop. It breaks into the main thread only inside ``immediate``."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._may_raise = False

    @property
    def requested(self) -> bool:
        return self._since is not None

    @contextmanager
    def listening(self, signals: Sequence[signal.Signals]) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            signals = ()
        # nohup ignores SIGHUP on purpose.
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
            signals = [number for number in signals if number != signal.SIGHUP]
        earlier = {number: signal.signal(number, self._receive) for number in signals}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextmanager
    def immediate(self) -> Iterator[None]:
        """In here, the first signal raises KeyboardInterrupt."""
        self._may_raise = True
        try:
            if self.requested:
                raise KeyboardInterrupt
            yield
        finally:
            self._may_raise = False

    def _receive(self, number: int, frame: object) -> None:
        if self._since is None:
            self._since = time.monotonic()
            if self._may_raise:
                raise KeyboardInterrupt
        elif time.monotonic() - self._since > PATIENCE_S:
            # Something hangs. Dying is safe: finished cases are on disk, and sandboxes end with their channel.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
