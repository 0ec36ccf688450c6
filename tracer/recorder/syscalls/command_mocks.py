"""Command mocks. The program's file is replaced by a stub that asks the recorder, by an exec, what to be."""

import os
import re
from contextlib import suppress

from tracer.patterns import command_arguments, star_match
from tracer.protocol import OWN_FOLDER, SYSTEM_PATH, MockedCommand
from tracer.recorder import kernel
from tracer.recorder.syscalls.paths import status_of
from tracer.recorder.syscalls.processes import Process
from tracer.recorder.syscalls.programs import Programs

CALLS = f"{OWN_FOLDER}/calls/"

_MOCKS = f"{OWN_FOLDER}/commands"
_STUB_START = f"#!/bin/sh\nexec {CALLS}".encode()
_INSTALLERS = re.compile(r"dpkg(-divert)?|update-alternatives|apk|rpm|(micro)?dnf|yum|pip[\d.]*|uv|npm(-cli\.js)?")
_INTERPRETERS = re.compile(r"python[\d.]*|node(js)?")


class CommandMocks:
    """The case's command mocks, and the stubs that stand in for their programs."""

    def __init__(self, programs: Programs) -> None:
        self.protected: set[str] = set()
        """The stubs, the programs behind them, and the folders that hold either."""
        self.lent: dict[str, int] = {}
        """The stubs that an installer may be replacing, with its pid."""
        self._stubs: dict[str, str | None] = {}
        """Each stub's script. None for a link that leads to a stub."""
        self._seals: dict[str, tuple[int, int] | None] = {}
        self._programs = programs
        self._mocks: list[MockedCommand] = []
        self._real: list[tuple[str, str | None]] = []
        """For each stub: the program's name, and its real file if it has one."""

    def install(self, mocks: list[MockedCommand], search_path: list[str]) -> None:
        self._mocks = mocks
        os.makedirs(_MOCKS)
        os.makedirs(CALLS)
        for number, mock in enumerate(mocks, 1):
            lines = [f"printf %s {_quoted(mock.stdout)}", f"printf %s {_quoted(mock.stderr)} >&2"]
            _write_script(f"{_MOCKS}/{number}", "\n".join([*lines, f"exit {mock.exit}"]))
        _write_script(f"{_MOCKS}/absent", 'echo "${0##*/}: command not found" >&2\nexit 127')
        folders = dict.fromkeys(
            os.path.realpath(folder) for folder in (*search_path, *SYSTEM_PATH) if folder[:1] == "/"
        )
        for name in dict.fromkeys(mock.name for mock in mocks):
            places = [path for folder in folders if os.path.isfile(path := f"{folder}/{name}")]
            # Files go first, and a link that then leads to one of their stubs needs none of its own.
            for path in sorted(places, key=os.path.islink) or [f"{os.path.realpath('/usr/bin')}/{name}"]:
                self._take_over(path)
        self._seal(_MOCKS, *(f"{_MOCKS}/{name}" for name in os.listdir(_MOCKS)))

    def lend(self, path: str, process: Process) -> bool:
        """Whether this is a package manager at a stub. It may upgrade the program, and the stub then goes back on."""
        is_script = _INTERPRETERS.fullmatch(process.program)
        names = [os.path.basename(word) for word in process.argv[1:3]] if is_script else [process.program]
        if path not in self._stubs or not any(map(_INSTALLERS.fullmatch, names)):
            return False
        self.lent[path] = process.pid
        return True

    def reclaim(self, paths: list[str]) -> bool:
        """Put back the stubs that were lent among these. Returns whether there were any."""
        due = sorted(self.lent.keys() & paths, key=os.path.islink)
        for path in due:
            del self.lent[path]
            if (script := self._stubs[path]) and not os.path.islink(path) and self.is_stub(path):
                _write_script(path, script)
                self._seal(path)
            else:
                self._take_over(path)
        return bool(due)

    def altered(self) -> list[str]:
        return [path for path, seal in self._seals.items() if path not in self.lent and _seal_of(path) != seal]

    def is_stub(self, path: str) -> bool:
        """Whether this is a stub, or a copy of one."""
        try:
            return kernel.read_file(path, len(_STUB_START)) == _STUB_START
        except OSError:
            return False

    def match(self, name: str, argv: list[str]) -> int | None:
        """The number of the first mock for this command."""
        for number, mock in enumerate(self._mocks, 1):
            if mock.name == name:
                readings = (command_arguments(name, argv), argv[1:])
                if any(star_match(mock.args_glob, " ".join(arguments)) for arguments in readings):
                    return number
        return None

    def route(self, path: str, pid: int, argv: list[str]) -> tuple[str, int | None] | None:
        """Make the file that a stub is about to run. Returns the program's name and the mock, if it is a stub's."""
        folder, _, name = path.rpartition("/")
        caller, _, stub = folder.removeprefix(CALLS).partition("-")
        if caller != str(pid) or not stub.isdecimal() or int(stub) >= len(self._real):
            return None
        own_name, real = self._real[int(stub)]
        if name != own_name:
            return None
        number = self.match(name, argv)
        os.makedirs(folder, exist_ok=True)
        with suppress(FileNotFoundError):
            os.unlink(path)
        os.symlink(f"{_MOCKS}/{number}" if number else real or f"{_MOCKS}/absent", path)
        return name, number

    def _take_over(self, path: str) -> None:
        name, real = os.path.basename(path), os.path.realpath(path)
        if real != path and real in self._stubs and real.endswith(f"/{name}"):
            self._stubs[path] = None
        else:
            self._replace(path, name)
        self._protect(path)
        self._seal(path)

    def _seal(self, *paths: str) -> None:
        self._seals |= {path: _seal_of(path) for path in paths}

    def _replace(self, path: str, name: str) -> None:
        stub = f'exec {CALLS}$$-{len(self._real)}/{name} "$@"'
        real = os.path.realpath(path) if os.path.exists(path) else None
        os.makedirs(os.path.dirname(path), exist_ok=True)
        try:
            if real == path:
                # Beside its old name, where it still finds its libraries.
                aside = f"{os.path.dirname(path)}/.{name}.real"
                if not self.is_stub(path):  # one in the workspace is carried over to hidden tests
                    os.rename(path, aside)
                real = self._set_aside(aside, name)
            elif status_of(path):
                os.unlink(path)
            _write_script(path, stub)
        except OSError:
            real = self._cover(path, name, real, stub)
        self._real.append((name, real))
        self._stubs[path] = stub

    def _cover(self, path: str, name: str, real: str | None, stub: str) -> str | None:
        """In a user namespace the host's files cannot be renamed, but they can be mounted over."""
        _write_script(cover := f"{_MOCKS}/stub-{len(self._real)}", stub)
        if real == path:
            kernel.write_file(aside := f"{os.path.dirname(path)}/.{name}.real", b"")
            kernel.bind_mount(path, aside)
            real = self._set_aside(aside, name)
        place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            kernel.bind_mount(cover, f"/proc/self/fd/{place}")
        finally:
            os.close(place)
        return real

    def _set_aside(self, path: str, name: str) -> str:
        self._programs.renamed[path] = name
        self._protect(path)
        return path

    def _protect(self, path: str) -> None:
        while path:
            self.protected.add(path)
            path = path.rpartition("/")[0]


def _seal_of(path: str) -> tuple[int, int] | None:
    """No process can set a file's change time."""
    status = status_of(path)
    return status and (status.st_ino, status.st_ctime_ns)


def _quoted(text: str) -> str:
    return "'" + text.replace("\0", "").replace("'", "'\\''") + "'"


def _write_script(path: str, body: str) -> None:
    with suppress(FileNotFoundError):  # it may have another name by now
        os.unlink(path)
    kernel.write_file(path, os.fsencode(f"#!/bin/sh\n{body}\n"), 0o755)
