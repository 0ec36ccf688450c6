"""``custom`` assertions: a suite's own JavaScript, run by helper processes that hold the engine."""

import atexit
import json
import posixpath
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final

from grader.assertions.evaluate import AssertionContext
from grader.assertions.reading import Crashed, Reading, Undecided
from grader.assertions.spec import Assertion
from grader.criteria import Criteria

TIME_LIMIT_S: Final = 30.0
_ENGINES_AT_ONCE: Final = 4


def check_custom(assertion: Assertion, context: AssertionContext) -> Reading:
    return run_custom(assertion, context.answer, context.criteria)


def run_custom(assertion: Assertion, answer: str, criteria: Criteria, *, limit_s: float = TIME_LIMIT_S) -> Reading:
    """Raises Crashed if the check throws or overruns, and Undecided if the module is not a usable check."""
    path = posixpath.normpath(assertion.fn or "")
    written = assertion.model_dump(by_alias=True, exclude_unset=True)
    request = {
        "call": json.dumps([path, answer, {"sample": criteria.sample, "assertion": written}]),
        "modules": criteria.modules,
        "limit_s": limit_s,
    }
    outcome, message = _engines().ask(json.dumps(request).encode())
    match outcome:
        case "pass" | "fail":
            return Reading(outcome == "pass", message or f"{path} returned pass: {str(outcome == 'pass').lower()}.")
        case "threw":
            raise Crashed(f"{path} threw {message}")
        case "timeout":
            raise Crashed(f"{path} did not finish in {limit_s:g} s.")
    raise Undecided(f"{path} gave no result: {message}")


class _Engines:
    """Helper processes, reused because an engine is slow to start. Each ends when its input closes."""

    def __init__(self) -> None:
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        self._slots = threading.BoundedSemaphore(_ENGINES_AT_ONCE)
        atexit.register(self._close)

    def ask(self, request: bytes) -> tuple[str, str]:
        with self._slots:
            process = self._take()
            assert process.stdin and process.stdout
            reply = b""
            try:
                with suppress(BrokenPipeError):
                    process.stdin.write(request + b"\n")
                    process.stdin.flush()
                    reply = process.stdout.readline()
            finally:
                if reply.endswith(b"\n"):
                    self._idle.put(process)
                else:
                    _stop(process)
        if reply.endswith(b"\n"):
            outcome, message = json.loads(reply)
            return outcome, message
        return "timeout" if process.returncode == -signal.SIGALRM else "unusable", "the JavaScript engine stopped."

    def _take(self) -> subprocess.Popen[bytes]:
        with suppress(queue.Empty):
            return self._idle.get_nowait()
        # -P keeps this folder's modules from hiding the standard library's.
        command = [sys.executable, "-P", str(Path(__file__).with_name("engine.py"))]
        # Its own session, so that Ctrl-C does not spoil the grade of a case that has already run.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
        )

    def _close(self) -> None:
        while not self._idle.empty():
            _stop(self._idle.get())


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


@cache
def _engines() -> _Engines:
    return _Engines()
