"""The recorder's main thread: waits on descriptors, and ticks."""

import os
import select
import threading
import time
from collections.abc import Callable

from tracer.recorder import kernel

_TICK_S = 0.05


class Loop:
    """An epoll loop.

    Any thread may add or remove a descriptor. A handler must bear being called when nothing is ready.
    """

    def __init__(self) -> None:
        self.tick: Callable[[], None] | None = None
        self._epoll = select.epoll()
        self._handlers: dict[int, Callable[[], None]] = {}
        self._waiting: list[threading.Event] = []
        self._bell = kernel.syscall("eventfd2", 0, os.O_CLOEXEC | os.O_NONBLOCK)
        self.watch(self._bell, self._hear_bell)

    def watch(self, descriptor: int, handler: Callable[[], None], flags: int = select.EPOLLIN) -> None:
        known = descriptor in self._handlers
        self._handlers[descriptor] = handler
        (self._epoll.modify if known else self._epoll.register)(descriptor, flags)

    def forget(self, descriptor: int) -> None:
        if self._handlers.pop(descriptor, None):
            self._epoll.unregister(descriptor)

    def settle(self, timeout_s: float) -> bool:
        """From another thread: wait until everything that is ready has been handled."""
        self._waiting.append(idle := threading.Event())
        os.write(self._bell, (1).to_bytes(8, "little"))
        return idle.wait(timeout_s)

    def run(self) -> None:
        next_tick = 0.0
        while True:
            waiting = self._waiting[:]
            ready = self._epoll.poll(0 if waiting else _TICK_S)
            for descriptor, _ in ready:
                if handler := self._handlers.get(descriptor):
                    handler()
            if self.tick and time.monotonic() >= next_tick:
                self.tick()
                next_tick = time.monotonic() + _TICK_S
            if not ready:
                for idle in waiting:
                    self._waiting.remove(idle)
                    idle.set()

    def _hear_bell(self) -> None:
        os.read(self._bell, 8)
