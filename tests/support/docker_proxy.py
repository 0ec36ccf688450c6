"""A socket in front of the Docker daemon, so that a test can lose or stall the daemon for one run alone."""

import os
import socket
import tempfile
import threading
from contextlib import contextmanager, suppress


class DockerProxy:
    def __init__(self, path, upstream):
        self.env = {"DOCKER_HOST": f"unix://{path}"}
        self.requests = []
        """The first line of each."""
        self.on_reply = lambda request: None
        """Called with a request's first line before any of its reply is passed on."""
        self._upstream = upstream
        self._sockets = [socket.create_server(path, family=socket.AF_UNIX, backlog=128)]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            connection.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, daemon, asked = self._sockets[0].accept()[0], socket.socket(socket.AF_UNIX), []
                self._sockets += [client, daemon]
                daemon.connect(self._upstream)
                for ends in ((client, daemon, self._note, asked), (daemon, client, self._announce, asked)):
                    threading.Thread(target=_pump, args=ends, daemon=True).start()

    def _note(self, data, asked):
        if data.startswith((b"GET /", b"POST /", b"PUT /", b"DELETE /")):
            asked.append(data.partition(b"\r\n")[0].decode())
            self.requests.append(asked[-1])

    def _announce(self, data, asked):
        if asked:
            self.on_reply(asked.pop())


def _pump(source, destination, look, asked):
    with suppress(OSError):
        while data := source.recv(65536):
            look(data, asked)
            destination.sendall(data)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_WR)


@contextmanager
def docker_proxy():
    upstream = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
    # pytest's own folders can be too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder:
        proxy = DockerProxy(f"{folder}/docker.sock", upstream)
        try:
            yield proxy
        finally:
            proxy.cut()
