"""Marks containers with the process that made them, so that only those of dead runs are swept up."""

import socket

import psutil

OWNER_LABEL = "witnessbox.owner"

_CLOCK_SLACK_S = 5  # a start time is worked out from the boot time, which moves when the clock is set


def this_owner() -> str:
    process = psutil.Process()
    return f"{socket.gethostname()}:{process.pid}:{int(process.create_time())}"


def is_dead(owner: str) -> bool:
    """False for another machine's, of which nothing can be known."""
    host, _, rest = owner.partition(":")
    pid, _, started = rest.partition(":")
    if host != socket.gethostname() or not (pid.isdecimal() and started.isdecimal()):
        return False
    try:
        process = psutil.Process(int(pid))
        return abs(process.create_time() - int(started)) > _CLOCK_SLACK_S or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
