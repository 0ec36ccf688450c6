"""Starts the recorder. It lives for as long as its channel to the host, and the sandbox for as long as it."""

import gc
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import NoReturn

from tracer import protocol
from tracer.recorder import kernel, supervisor
from tracer.recorder.event_buffer import EventBuffer
from tracer.recorder.identity import become_recorder
from tracer.recorder.loop import Loop
from tracer.recorder.net.relay import Relay
from tracer.recorder.net.routes import route_everything_here
from tracer.recorder.server import Server
from tracer.recorder.syscalls.processes import RECORDER_PID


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
    # OpenSSL is loaded on first use, when the sandbox's own settings, which can name code to load, may be the agent's.
    os.environ["OPENSSL_CONF"] = os.devnull
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # PID 1 gets only the signals that it has a handler for
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sys.setrecursionlimit(20_000)  # two frames for each step of the longest path
    sys.setswitchinterval(0.001)
    gc.disable()
    become_recorder(own_uid, may_mount)
    route_everything_here()

    loop, channel = Loop(), protocol.FrameWriter(partial(kernel.write_all, outgoing))
    events = EventBuffer(channel, supervisor.wake)
    relay = Relay(loop, channel, events)
    relay.start()
    open_server = partial(Server, channel, loop, events, relay)
    requests: SimpleQueue[bytes] = SimpleQueue()
    reader = protocol.FrameReader()

    def read_channel() -> None:
        if not (data := os.read(incoming, 1 << 18)):
            os._exit(0)
        for kind, stream, payload in reader.feed(data):
            if kind == protocol.REQUEST:
                requests.put(payload)
            elif kind == protocol.STOP:
                events.end_case("stopped", "")
            else:
                relay.receive(kind, stream, payload)

    threading.Thread(target=_carry_out, args=(requests, open_server, channel), daemon=True).start()
    loop.watch(incoming, read_channel)
    gc.freeze()
    gc.enable()
    loop.run()


def _carry_out(
    requests: "SimpleQueue[bytes]", open_server: Callable[..., Server], channel: protocol.FrameWriter
) -> None:
    server = None
    try:
        while True:
            (operation, arguments), body = protocol.unpack(requests.get())
            if body:
                arguments["body"] = body
            try:
                if operation == "prepare":
                    server = open_server(**arguments)
                    reply: dict[str, object] = {"result": server.workspace}
                else:
                    reply = {"result": getattr(server, operation)(**arguments)}
            except OSError as error:
                reason = f"{error.filename}: {error.strerror}" if error.filename else str(error)
                reply = {"result": None, "error": reason}
            channel.send(protocol.REPLY, payload=protocol.pack(reply))
    except BaseException as error:
        _die(error)


def _die(error: BaseException) -> NoReturn:
    if isinstance(error, OSError):
        print(error, file=sys.stderr, flush=True)
    else:
        sys.excepthook(type(error), error, error.__traceback__)
    os._exit(1)
