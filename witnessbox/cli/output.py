"""The command's standard output and error: no CI runner takes orders from them, and a full disk is no crash."""

import errno
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from witnessbox.cli.common import BAD_USAGE

# Runners obey `##[`, `##vso[` and `##teamcity[` anywhere in a line, and `::` after any kind of leading space.
_RUNNER_COMMAND = re.compile(rb"##\w{0,16}\[|(?<![^\r\n])[^!-~\r\n]*::(?!\d)")
_REMEMBERED_BYTES = 64


class OutputFailed(OSError):
    """Standard output or standard error could not be written."""


class _GuardedFile(io.FileIO):
    """Escapes the last character of each runner's marker as JSON would, so that printed JSON keeps its meaning."""

    failure: OSError | None = None
    _before = b""

    def write(self, data: Any) -> int:
        if self.failure is None:
            rest = memoryview(self._defuse(bytes(data)))
            try:
                while rest:
                    rest = rest[os.write(self.fileno(), rest) :]
            except OSError as error:
                self.failure = error
                raise OutputFailed(*error.args) from None
        return len(data)

    def _defuse(self, data: bytes) -> bytes:
        """A marker may have begun in the write before."""
        written = len(self._before)

        def escape(marker: re.Match[bytes]) -> bytes:
            return marker[0] if marker.end() <= written else marker[0][:-1] + b"\\u%04x" % marker[0][-1]

        text = _RUNNER_COMMAND.sub(escape, self._before + data)
        self._before = text[-_REMEMBERED_BYTES:]
        return text[written:]


@contextmanager
def guarded_output() -> Iterator[None]:
    """Replaces both streams for good. A command that does not handle a failed write itself ends as bad usage does."""
    stdout = sys.__stdout__
    if stdout is None or sys.stderr is None or sys.stdout is not stdout:
        yield
        return
    file = _GuardedFile(stdout.fileno(), "w", closefd=False)
    sys.stdout = _text_stream(file, stdout)
    sys.stderr = _text_stream(_GuardedFile(sys.stderr.fileno(), "w", closefd=False), sys.stderr)
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OutputFailed:
        sys.exit(BAD_USAGE)
    finally:
        # A reader that has gone, such as `head`, wants no message.
        if file.failure and file.failure.errno != errno.EPIPE:
            with suppress(OSError):
                print(f"error: standard output could not be written: {file.failure.strerror}.", file=sys.stderr)


def _text_stream(file: _GuardedFile, like: TextIO) -> TextIO:
    by_line = bool(like.line_buffering or getattr(like, "write_through", False))
    # A locale that lacks a character must not stop the output.
    return io.TextIOWrapper(io.BufferedWriter(file), like.encoding, "backslashreplace", line_buffering=by_line)
