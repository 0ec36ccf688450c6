"""Starts the recorder. It lives for as long as its channel to the host, and the sandbox for as long as it."""

import gc
import os
import resource
import signal
import sys
import threading
from functools import partial
from queue import SimpleQueue
from typing import NoReturn

from tracer.recorder import frames, kernel, supervisor
from tracer.recorder.identity import become_recorder
from tracer.recorder.journal import Journal
from tracer.recorder.loop import Loop
from tracer.recorder.processes import RECORDER_PID
from tracer.recorder.relay import Relay
from tracer.recorder.routes import route_everything_here
from tracer.recorder.server import Server


def main(arguments: list[str]) -> NoReturn:
    """With no arguments it is in a container already. Otherwise they say how to make its own namespaces."""
    try:
        own_uid = True
        if arguments:
            from tracer.recorder.namespaces import enter_sandbox

            own_uid = enter_sandbox(*arguments)
        if os.getpid() != RECORDER_PID:
            raise OSError("the recorder must be PID 1; turn off the daemon's `init` setting for it")
        _serve(own_uid, may_mount=bool(arguments))
    except BaseException as error:
        _die(error)
    os._exit(0)


def _serve(own_uid: bool, may_mount: bool) -> None:
    incoming, outgoing = os.dup(0), os.dup(1)
    os.umask(0o022)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # PID 1 gets only the signals that it has a handler for
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sys.setrecursionlimit(20_000)  # two frames for each step of the longest path
    sys.setswitchinterval(0.001)
    gc.disable()
    become_recorder(own_uid, may_mount)
    route_everything_here()

    loop, channel = Loop(), frames.FrameWriter(partial(kernel.write_all, outgoing))
    journal = Journal(channel, supervisor.wake)
    relay = Relay(loop, channel, journal)
    relay.start()
    server = Server(channel, loop, journal, relay)
    requests: SimpleQueue[bytes] = SimpleQueue()
    reader = frames.FrameReader()

    def read_channel() -> None:
        if not (data := os.read(incoming, 1 << 18)):
            os._exit(0)
        for kind, stream, payload in reader.feed(data):
            if kind == frames.REQUEST:
                requests.put(payload)
            elif kind == frames.STOP:
                journal.end_case("stopped", "")
            else:
                relay.receive(kind, stream, payload)

    threading.Thread(target=_carry_out, args=(requests, server, channel), daemon=True).start()
    loop.watch(incoming, read_channel)
    gc.freeze()
    gc.enable()
    loop.run(server.catch_up)


def _carry_out(requests: "SimpleQueue[bytes]", server: Server, channel: frames.FrameWriter) -> None:
    try:
        while True:
            (operation, arguments), server.body = frames.unpack(requests.get())
            try:
                reply = {"result": getattr(server, operation)(**arguments)}
            except OSError as error:
                reason = f"{error.filename}: {error.strerror}" if error.filename else str(error)
                reply = {"result": None, "error": reason}
            channel.send(frames.REPLY, payload=frames.pack(reply))
    except BaseException as error:
        _die(error)


def _die(error: BaseException) -> NoReturn:
    if isinstance(error, OSError):
        print(error, file=sys.stderr, flush=True)
    else:
        sys.excepthook(type(error), error, error.__traceback__)
    os._exit(1)
