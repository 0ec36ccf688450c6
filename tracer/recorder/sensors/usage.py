"""The psutil sensor: CPU, memory, processes and disk, held to the case's limits, and who is left at the end."""

import os
import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from tracer.protocol import ResourceTotals, SandboxLimits
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.kernel import RECORDER_PID, hold_folder, read_file
from tracer.recorder.syscalls.paths import status_of

if TYPE_CHECKING:
    import psutil

MB = 1 << 20

_FILES_PER_SAMPLE = 2000
# What the kernel counts when it enforces a container's limit, under cgroup v2 and v1.
_ENFORCED = {
    "memory_mb": (b"oom_kill", ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")),
    "processes": (b"max", ("/sys/fs/cgroup/pids.events", "/sys/fs/cgroup/pids/pids.events")),
}


class ResourceMonitor:
    """Measures what the sandbox uses, and raises an alarm at a limit."""

    def __init__(self, events: EventBuffer, limits: SandboxLimits, sized_mounts: list[str]) -> None:
        self._events = events
        self._limits = limits
        self._mounts = [hold_folder(mount) for mount in sized_mounts]
        self._sized = tuple(f"{mount.rstrip('/')}/" for mount in sized_mounts)
        self._mount_devices = {os.stat(mount).st_dev for mount in sized_mounts}
        self._sizes: dict[str, int] = {}
        """Of the files written outside the sized mounts, where only watching can limit them."""
        self._unsized_bytes = self._nameless_bytes = 0
        self._peak_memory = 0
        self._peak_processes = 1
        self._cpu_before = _children_cpu_seconds()

    def expect_write(self, path: str, status: os.stat_result | None) -> None:
        """Only growth counts, so a large file of the image's can be changed."""
        if not path.startswith(self._sized):
            self._sizes.setdefault(path, _space(status))

    def check_disk(self) -> None:
        used = self._unsized_bytes + self._nameless_bytes
        for mount in self._mounts:
            space = os.statvfs(mount)
            used += (space.f_blocks - space.f_bfree) * space.f_frsize
        if used >= self._limits.disk_mb * MB:
            self._reached("disk_mb")

    def count_processes(self) -> None:
        """Cheap enough to call whenever many new ones have been seen."""
        if sum(name.isdecimal() for name in os.listdir("/proc")) > self._limits.processes:
            self._reached("processes")

    def sample(self) -> None:
        import psutil

        self.count_processes()
        memory = threads = count = 0
        nameless: dict[int, int] = {}
        for process in self._others() if self._events.alarm is None else ():
            with suppress(psutil.Error, OSError), process.oneshot():
                count += 1
                threads += process.num_threads()
                memory += process.memory_info().rss
                nameless |= self._nameless_files(process)
        if memory > self._limits.memory_mb * MB and self._unshared_memory() > self._limits.memory_mb * MB:
            self._reached("memory_mb")
        if threads > self._limits.processes:
            self._reached("processes")
        self._peak_memory, self._peak_processes = max(self._peak_memory, memory), max(self._peak_processes, count)
        self._nameless_bytes = sum(nameless.values())

    def check(self) -> None:
        """Hold the disk to its limit, and ask the kernel whether it had to enforce another."""
        for path in list(islice(self._sizes, _FILES_PER_SAMPLE)):  # each goes to the back of the queue
            size = _space(status_of(path))
            self._unsized_bytes += size - self._sizes.pop(path)
            self._sizes[path] = size
        self.check_disk()
        for limit, (counter, files) in _ENFORCED.items():
            for path in files:
                with suppress(OSError):
                    if re.search(rb"^%b [1-9]" % counter, read_file(path), re.MULTILINE):
                        self._reached(limit)

    def survivors(self) -> Iterator[tuple[int, list[str]]]:
        import psutil

        for process in self._others():
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    yield process.pid, process.cmdline() or [process.name()]

    def totals(self) -> ResourceTotals:
        largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        return ResourceTotals(
            cpu_seconds=round(_children_cpu_seconds() - self._cpu_before, 3),
            peak_memory_bytes=max(self._peak_memory, largest),
            peak_processes=self._peak_processes,
        )

    def _others(self) -> Iterator["psutil.Process"]:
        import psutil

        for pid in psutil.pids():
            if pid != RECORDER_PID:
                with suppress(psutil.Error):
                    yield psutil.Process(pid)

    def _unshared_memory(self) -> int:
        import psutil

        total = 0
        for process in self._others():
            with suppress(psutil.Error, OSError):
                total += process.memory_full_info().pss
        return total

    def _nameless_files(self, process: "psutil.Process") -> dict[int, int]:
        """Space held by files that were deleted while open, by inode."""
        if process.io_counters().write_chars < MB:
            return {}
        folder = f"/proc/{process.pid}/fd"
        links = (f"{folder}/{name}" for name in os.listdir(folder))
        held = (os.stat(link) for link in links if os.readlink(link).endswith(" (deleted)"))
        return {status.st_ino: _space(status) for status in held if status.st_dev not in self._mount_devices}

    def _reached(self, limit: str) -> None:
        value = vars(self._limits)[limit]
        self._events.end_case("limit", f"The case reached its limit (world.limits.{limit}: {value}).")


def _space(status: os.stat_result | None) -> int:
    return status.st_blocks * 512 if status else 0


def _children_cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
