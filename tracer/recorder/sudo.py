"""The recorder's half of `sudo`. No setuid program works under the filter, so it starts the command itself."""

import json
import os
import re
import select
import signal
import socket
import struct
import threading
import time
from contextlib import suppress
from io import BufferedReader
from typing import NamedTuple

from tracer.protocol import SUDO_CLIENT, SUDO_SOCKET, SYSTEM_PATH
from tracer.recorder import kernel, provision
from tracer.recorder.accounts import Account, find_account, find_group
from tracer.recorder.spawn import Spawner, SpawnSpec, find_program
from tracer.recorder.supervisor import Supervisor
from tracer.recorder.syscalls.dispatcher import SyscallDispatcher
from tracer.recorder.syscalls.memory import split_command_line

# The first comes earlier on PATH, and outlasts an install of the real one.
_PLACES = ("/usr/local/bin/sudo", "/usr/bin/sudo")
_ALWAYS_KEPT = re.compile("TERM|COLORTERM|LS_COLORS|DISPLAY|HOSTNAME|TZ|LANG|LANGUAGE|LC_.*")
_MAX_REQUEST_BYTES = 8 << 20
_REAP_S = 0.002


class SudoRequest(NamedTuple):
    """What the `sudo` client asks for."""

    user: str
    group: str
    argv: list[str]
    shell: bool
    login: bool
    folder: str
    keeps_all: bool
    sets_home: bool
    kept: list[str]
    """Variables that the command gets from the caller."""
    assigned: list[str]
    """NAME=value"""


def has_sudo() -> bool:
    return any(map(os.path.isfile, _PLACES))


class SudoServer:
    """Starts the commands that the `sudo` client asks for."""

    def __init__(
        self,
        dispatcher: SyscallDispatcher,
        spawner: Spawner,
        supervisor: Supervisor,
        sudoers: set[int],
        settings: dict[str, str],
    ) -> None:
        """``settings`` are the variables that make the sandbox work, which every command gets."""
        self._dispatcher = dispatcher
        self._spawner = spawner
        self._supervisor = supervisor
        self._sudoers = sudoers
        self._settings = settings

    def install(self) -> None:
        for place in _PLACES:
            with suppress(OSError):  # the local backend may be unable to replace the host's
                provision.replace_file(place, f'#!/bin/sh\nexec {" ".join(SUDO_CLIENT)} "$@"\n', 0o755)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(SUDO_SOCKET)
        os.chmod(SUDO_SOCKET, 0o666)
        listener.listen()
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        while True:
            with suppress(OSError, RuntimeError):  # the sandbox is out of descriptors or threads
                threading.Thread(target=self._serve, args=(listener.accept()[0],), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with suppress(OSError), connection, connection.makefile("rb") as lines:
            try:
                _send(connection, status=self._carry_out(connection, lines))
            except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
                _send(connection, error=str(error))

    def _carry_out(self, connection: socket.socket, lines: BufferedReader) -> int:
        pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        request = SudoRequest(**json.loads(lines.readline(_MAX_REQUEST_BYTES)))
        caller, allowed = find_account(str(uid)), uid in self._sudoers
        # Any program can write to the socket, so the event is built from plain, valid text.
        user, *argv = (os.fsdecode(os.fsencode(word)) for word in (request.user, *request.argv))
        if not argv and request.shell:
            argv = ["-i" if request.login else "-s"]
        self._dispatcher.note_sudo(pid, user, argv, allowed)
        if not allowed:
            raise PermissionError(f"{caller.name} is not in the sudoers file.")
        if not argv:
            return 0

        def listen(child: int, listener: int) -> None:
            self._supervisor.expect(child)
            try:
                # An answer shows that the caller outlived the fork, so the child cannot have missed a kill of all.
                _send(connection, echo=(word := os.urandom(8).hex()))
                if lines.readline(64) != f"{word}\n".encode():
                    raise ConnectionAbortedError("the caller has gone")
                self._dispatcher.adopt(child, pid, listener)
            except OSError:
                os.close(listener)
                os.kill(child, signal.SIGKILL)
                raise

        command = _command(request, pid, caller, self._settings)
        return self._wait(
            self._spawner.spawn(command, [_stream(pid, number) for number in range(3)], listen), connection
        )

    def _wait(self, child: int, connection: socket.socket) -> int:
        """Meanwhile, each byte from the caller is a signal to pass on."""
        with suppress(ProcessLookupError), open(kernel.syscall("pidfd_open", child, 0), "rb", 0) as ending:
            poll = select.poll()
            for source in (ending, connection):
                poll.register(source, select.POLLIN)
            while ending.fileno() not in dict(poll.poll()):
                if not (numbers := connection.recv(1)):
                    raise ConnectionAbortedError("the caller has gone")
                os.killpg(child, numbers[0])
        while (status := self._supervisor.exit_code(child)) is None:
            time.sleep(_REAP_S)
        return status


def _command(request: SudoRequest, pid: int, caller: Account, settings: dict[str, str]) -> SpawnSpec:
    account = find_account(request.user)
    if request.group:
        account = account._replace(gid=find_group(request.group))
    lines = split_command_line(kernel.read_file(f"/proc/{pid}/environ", _MAX_REQUEST_BYTES))
    theirs = dict(line.partition("=")[::2] for line in lines)
    env = _environment(request, theirs, account, settings)
    here = account.home if request.login and os.path.isdir(account.home) else os.readlink(f"/proc/{pid}/cwd")
    cwd, argv = os.path.join(here, request.folder), request.argv
    if request.shell:
        # As sudo does, it escapes all but the dollar sign.
        script = " ".join(re.sub(r"([^\w$-])", r"\\\1", word) for word in argv)
        shell = [account.shell, "-l"] if request.login else [theirs.get("SHELL", caller.shell)]
        argv = [*shell, "-c", script] if argv else shell
    try:
        program = find_program(argv[0], env, cwd)
    except FileNotFoundError:
        raise FileNotFoundError(f"{argv[0]}: command not found") from None
    env |= {"SUDO_USER": caller.name, "SUDO_UID": str(caller.uid), "SUDO_GID": str(caller.gid)}
    env["SUDO_COMMAND"] = " ".join([program, *argv[1:]])[:4096]
    umask = kernel.read_file(f"/proc/{pid}/status").partition(b"\nUmask:\t")[2][:4]
    return SpawnSpec(argv, env, cwd, account, int(umask, 8) | 0o022, program)


def _environment(
    request: SudoRequest, theirs: dict[str, str], account: Account, settings: dict[str, str]
) -> dict[str, str]:
    env = settings | {"HOME": account.home, "SHELL": account.shell}
    for name, value in theirs.items():
        if request.keeps_all or name in request.kept or name in settings or _ALWAYS_KEPT.fullmatch(name):
            env[name] = value
    env |= {"PATH": ":".join(SYSTEM_PATH), "USER": account.name, "LOGNAME": account.name}
    if request.sets_home or request.login:
        env["HOME"] = account.home
    return env | dict(setting.partition("=")[::2] for setting in request.assigned)


def _stream(pid: int, number: int) -> int:
    try:
        return kernel.copy_descriptor(pid, number)
    except OSError:  # the caller has closed it
        return os.open("/dev/null", os.O_RDWR)


def _send(connection: socket.socket, **reply: str | int) -> None:
    connection.sendall(json.dumps(reply).encode() + b"\n")
