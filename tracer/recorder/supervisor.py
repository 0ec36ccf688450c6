"""Waits for programs, as PID 1 must, and ends them."""

import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from tracer.recorder import kernel
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.kernel import RECORDER_PID

_SAMPLE_S = 0.25
_LETHAL = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_DEATH_MS = 250


def wake() -> None:
    """Makes ``Supervisor.wait`` look up. SIGCHLD is blocked in every thread, so it waits to be taken."""
    os.kill(os.getpid(), signal.SIGCHLD)


class Supervisor:
    """Reaps, stops and kills the sandbox's processes."""

    def __init__(self, events: EventBuffer, sample: Callable[[], None]) -> None:
        self._events = events
        self._sample = sample
        self._exit_codes: dict[int, int | None] = {}

    def expect(self, pid: int) -> None:
        self._exit_codes[pid] = None

    def exit_code(self, pid: int) -> int | None:
        return self._exit_codes.get(pid)

    def wait(self, done: Callable[[], bool], timeout_s: float) -> bool:
        """False if the time ran out or an alarm was raised first."""
        now = time.monotonic()
        deadline, next_sample = now + timeout_s, now + _SAMPLE_S
        while True:
            self.reap()
            if done():
                return True
            if self._events.alarm or (now := time.monotonic()) >= deadline:
                return False
            if now >= next_sample:
                self._sample()
                next_sample = time.monotonic() + _SAMPLE_S
            else:
                signal.sigtimedwait([signal.SIGCHLD], min(deadline, next_sample) - now)

    def reap(self, flags: int = os.WNOHANG) -> bool:
        """Returns whether any process is left."""
        try:
            while (ended := os.waitpid(-1, flags))[0]:
                if self._exit_codes.get(ended[0], 0) is None:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._exit_codes[ended[0]] = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def freeze_all(self) -> None:
        _signal_all(signal.SIGSTOP)

    def thaw(self, pids: list[int]) -> None:
        """Children first, or a shell would see that its job had stopped."""
        for pid in sorted(pids, reverse=True):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def kill_all(self) -> None:
        _signal_all(signal.SIGKILL)
        self.reap(0)


def _signal_all(number: int) -> None:
    """From PID 1 this reaches the whole sandbox in one step, which no fork can outrun."""
    if os.getpid() != RECORDER_PID:
        raise RuntimeError("the recorder must be PID 1 of its own namespace")
    with suppress(ProcessLookupError):
        os.kill(-1, number)


def end_child(parent: int, child: int, number: int) -> bool:
    """Keeps `kill a b` from failing in a shell. Returns whether the signal was sent.

    A signal interrupts a held call until the recorder has received it, and the SIGCHLD for `a` tends to come just as
    the call for `b` begins. So the recorder ends `a` itself, while the first call is still held and nothing can
    interrupt it. It does so only where no program could tell who sent the signal.
    """
    if child <= 0 or number not in _LETHAL:
        return False
    try:
        sender, target = _status(parent), _status(child)
        is_own = int(target["PPid"]) == parent and target["Uid"] == sender["Uid"] and sender["Threads"] == "1"
        dies = target["State"][0] in "RS" and not any(
            _has(target[mask], number) for mask in ("SigCgt", "SigIgn", "SigBlk")
        )
        if not (is_own and dies and _has(sender["SigCgt"], signal.SIGCHLD)):
            return False
        with open(kernel.syscall("pidfd_open", child, 0), "rb", 0) as ending:
            os.kill(child, number)
            poll = select.poll()
            poll.register(ending, select.POLLIN)
            poll.poll(_DEATH_MS)
    except OSError:
        return False
    return True


def _status(pid: int) -> dict[str, str]:
    lines = os.fsdecode(kernel.read_file(f"/proc/{pid}/status")).split("\n")
    return dict(line.partition(":\t")[::2] for line in lines)


def _has(mask: str, number: int) -> bool:
    return bool(int(mask, 16) >> number - 1 & 1)
