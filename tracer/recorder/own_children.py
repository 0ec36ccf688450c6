"""Keeps `kill a b` from failing in a shell.

A signal interrupts a held call until the recorder has received it, and the SIGCHLD for `a` tends to come just as the
call for `b` begins. So the recorder ends `a` itself, while the first call is still held and nothing can interrupt it.
"""

import os
import select
import signal

from tracer.recorder import kernel

_LETHAL = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_DEATH_MS = 250


def end_child(parent: int, child: int, number: int) -> bool:
    """Send the signal only where no program could tell who sent it. Returns whether it was sent."""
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
