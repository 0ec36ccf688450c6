"""Reads the pipes that the agent was reading, since a server that it left would die of its next line of output."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from stat import S_IRUSR

from tracer.recorder.kernel import RECORDER_PID
from tracer.recorder.loop import Loop


def drain_orphaned_pipes(loop: Loop, pids: list[int]) -> None:
    """From now on, discard what these processes write to a pipe that neither they nor the recorder read."""
    ends = [end for pid in (RECORDER_PID, *pids) for end in _pipe_ends(pid)]
    read = {pipe for pipe, _, is_reader in ends if is_reader}
    for pipe, path, _ in ends:
        if pipe not in read and not path.startswith(f"/proc/{RECORDER_PID}/"):
            with suppress(OSError):
                reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
                if os.readlink(f"/proc/self/fd/{reader}") == pipe:  # the process may have swapped it meanwhile
                    loop.watch(reader, partial(_discard, loop, reader))
                    read.add(pipe)
                else:
                    os.close(reader)


def _pipe_ends(pid: int) -> Iterator[tuple[str, str, bool]]:
    """Each pipe's name, the path of the descriptor, and whether that is open for reading."""
    with suppress(OSError):
        for number in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                if (name := os.readlink(path := f"/proc/{pid}/fd/{number}")).startswith("pipe:"):
                    yield name, path, bool(os.lstat(path).st_mode & S_IRUSR)


def _discard(loop: Loop, reader: int) -> None:
    with suppress(BlockingIOError):
        if not os.read(reader, 1 << 16):
            loop.forget(reader)
            os.close(reader)
