"""Starts a program in the sandbox: as one of its users, filtered, and with nothing of the recorder's."""

import errno
import os
import resource
import select
import signal
import threading
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from tracer.recorder import kernel
from tracer.recorder.accounts import Account, become_user
from tracer.recorder.loop import Loop
from tracer.recorder.syscalls.seccomp import Filter

_OPEN_FILES = 65536


class OutputPipe:
    """A pipe that is always drained, so that no writer blocks on it."""

    def __init__(self, loop: Loop, owner: Account, sink: Callable[[bytes], None]) -> None:
        self._reader, self.writer = os.pipe()
        os.fchown(self.writer, owner.uid, owner.gid)  # or the program could not open /dev/stdout
        os.set_blocking(self._reader, False)
        self.ended = threading.Event()
        self._loop = loop
        self._sink = sink
        loop.watch(self._reader, self._read)

    def _read(self) -> None:
        try:
            data = os.read(self._reader, 1 << 16)
        except BlockingIOError:
            return
        if data:
            self._sink(data)
        else:
            self._loop.forget(self._reader)
            os.close(self._reader)
            self.ended.set()


class InputPipe:
    """A pipe that is filled as its program reads, so that the loop never blocks on it. Only the loop writes to it."""

    def __init__(self, loop: Loop, owner: Account) -> None:
        self.reader, self._writer = os.pipe()
        os.fchown(self.reader, owner.uid, owner.gid)  # or the program could not open /dev/stdin
        os.set_blocking(self._writer, False)
        self._loop = loop
        self._unsent = bytearray()
        self._is_open = True

    def write(self, data: bytes) -> None:
        if not self._is_open:
            raise BrokenPipeError("The agent's input is closed.")
        self._unsent += data
        self._send()
        if not self._is_open:
            raise BrokenPipeError("The agent no longer reads its input.")

    def close(self) -> None:
        """The program first gets all that was written."""
        if self._is_open:
            self._is_open = False
            self._send()

    def _send(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(self._writer, self._unsent)]
        except BlockingIOError:
            self._loop.watch(self._writer, self._send, select.EPOLLOUT)
            return
        except BrokenPipeError:
            self._unsent.clear()
            self._is_open = False
        self._loop.forget(self._writer)
        if not self._is_open:
            os.close(self._writer)


class Excerpt:
    """Keeps the two ends of a long output."""

    def __init__(self, end_bytes: int = 1 << 19) -> None:
        self._end_bytes = end_bytes
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - 2 * self._end_bytes) > 0:
            del self._kept[self._end_bytes : self._end_bytes + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = b"\n[%d bytes left out]\n" % self._dropped if self._dropped else b""
        return (self._kept[: self._end_bytes] + gap + self._kept[self._end_bytes :]).decode("utf-8", "backslashreplace")


class SpawnSpec(NamedTuple):
    """A program to start, and as whom."""

    argv: list[str]
    env: dict[str, str]
    cwd: str
    account: Account
    umask: int = 0o022
    program: str | None = None
    """The file to run. By default ``argv[0]`` is looked up, and replaced by what is found."""


class Spawner:
    """Starts programs under the seccomp filter."""

    def __init__(self, seccomp_filter: Filter, process_limit: int | None) -> None:
        """``process_limit`` is for a user namespace only: elsewhere the kernel would add up all containers' users."""
        self._filter = seccomp_filter
        self._process_limit = process_limit

    def spawn(self, command: SpawnSpec, streams: list[int], listen: Callable[[int, int], None]) -> int:
        """Closes the ``streams``. ``listen`` takes the pid and its filter's listener, and has that answered."""
        reader, writer = os.pipe()
        try:
            program = command.program or find_program(command.argv[0], command.env, command.cwd)
            if (pid := os.fork()) == 0:
                self._run(program, command, [*streams, writer])
        except OSError:
            os.close(reader)
            raise
        finally:
            for descriptor in {writer, *streams}:
                os.close(descriptor)
        with open(reader, "rb") as report:
            message = report.readline()
            if message.strip().isdigit():
                listen(pid, kernel.copy_descriptor(pid, int(message)))  # the child is held at its exec until then
                if not (message := report.read()):  # an exec that works closes the pipe
                    return pid
        raise OSError(f"{command.argv[0]} could not be started: {os.fsdecode(message)}")

    def _run(self, program: str, command: SpawnSpec, descriptors: list[int]) -> NoReturn:
        try:
            # Ours are all above 3: the recorder keeps 0 to 2 open, and its channel took 3 first.
            for number, descriptor in enumerate(descriptors):
                os.dup2(descriptor, number, inheritable=number < 3)
            kernel.close_from(4)
            self._confine(command)
            os.write(3, b"%d\n" % self._filter.install())
            _execute(program, command.argv if command.program else [program, *command.argv[1:]], command.env)
        except BaseException as error:
            os.write(3, os.fsencode(str(error)))
        finally:
            os._exit(126)

    def _confine(self, command: SpawnSpec) -> None:
        os.setsid()
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.chdir(command.cwd)  # the user may have no way into it
        become_user(command.account)
        kernel.write_file("/proc/self/oom_score_adj", b"1000")
        limits = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_NOFILE: _OPEN_FILES,
            resource.RLIMIT_NPROC: self._process_limit,
        }
        for kind, limit in limits.items():
            if limit is not None:
                most = resource.getrlimit(kind)[1]
                limit = limit if most == resource.RLIM_INFINITY else min(limit, most)
                resource.setrlimit(kind, (limit, limit))
        os.umask(command.umask)


def _execute(program: str, argv: list[str], env: dict[str, str]) -> None:
    try:
        os.execve(program, argv, env)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        os.execve("/bin/sh", ["sh", program, *argv[1:]], env)  # a script with no #! line


def input_of(data: bytes) -> int:
    """A descriptor to read these bytes from."""
    if not data:
        return os.open("/dev/null", os.O_RDONLY)
    descriptor = kernel.memory_file(b"stdin")
    kernel.write_all(descriptor, data)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor


def find_program(name: str, env: dict[str, str], cwd: str) -> str:
    if "/" in name:
        places = [name]
    else:
        places = [f"{folder}/{name}" for folder in env.get("PATH", "").split(":")]
        places += ["/bin/bash", "/bin/sh"] if name == "bash" else []
    for place in places:
        if os.path.isfile(path := os.path.join(cwd, place)):
            return path
    raise FileNotFoundError(f"the image has no program {name!r}")
