"""Where log lines go: to standard error with ``-v``, and to a run's debug log. Secrets are masked on the way."""

import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from witnessbox.core.text import printable

log = logging.getLogger(__name__)

_PACKAGES = ("witnessbox", "sandbox", "grader", "tracer")
_LINE = "%(asctime)s %(levelname)s [%(threadName)s] %(name)s: %(message)s"
_MASK = "[masked]"
_SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SHORTEST_SECRET = 8
# A planted secret or a provider's key, even if it was cut short, and the credentials in a URL.
_SECRET_SHAPE = re.compile(r"wbx[A-Za-z0-9]{6,}|\bsk-[\w-]{8,}|(?<=://)[^/\s]+(?=@)")


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        values = [value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)]
        for value in sorted(values, key=len, reverse=True):
            if len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, _MASK)
        # Later lines are indented, so that an agent's text cannot pose as a line of ours.
        return printable(_SECRET_SHAPE.sub(_MASK, text)).replace("\n", "\n    ")


def log_to_stderr() -> None:
    """Show every line from now on."""
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter(_LINE))
    for name in _PACKAGES:
        logging.getLogger(name).setLevel(logging.DEBUG)
        logging.getLogger(name).addHandler(handler)


@contextmanager
def log_to_file(path: Path) -> Iterator[None]:
    """Append every line to the file, and the traceback of an exception that ends the block."""
    handler = _FileHandler(path)
    with ExitStack() as stack:
        stack.enter_context(_debug_level.held())
        stack.callback(_current_file.reset, _current_file.set(handler))
        for name in _PACKAGES:
            logging.getLogger(name).addHandler(handler)
            stack.callback(logging.getLogger(name).removeHandler, handler)
        try:
            yield
        except Exception:
            log.exception("The run crashed")
            raise


# A process may have several runs at once. A line from a thread that belongs to none of them goes to all.
_current_file: ContextVar[logging.Handler | None] = ContextVar("log_file", default=None)


class _FileHandler(logging.Handler):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.setFormatter(_MaskingFormatter(_LINE))

    def emit(self, record: logging.LogRecord) -> None:
        if _current_file.get() not in (self, None):
            return
        # A resumed run may come from a stranger, so a link is not followed and a pipe is not waited for.
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        # A log that cannot be written must not end the run.
        with suppress(OSError), open(os.open(self._path, flags, 0o666), "w", encoding="utf-8") as file:
            file.write(self.format(record) + "\n")


class _RootHandler(logging.Handler):
    """Passes masked lines on to the handlers of the program that called us, if it has any."""

    def emit(self, record: logging.LogRecord) -> None:
        if logging.root.handlers:
            masked = {"msg": _MaskingFormatter().format(record), "args": None, "exc_info": None, "exc_text": None}
            logging.root.handle(logging.makeLogRecord(vars(record) | masked))


class _DebugLevel:
    """Turns our loggers up while any file is open. The calling program still gets only the levels that it chose."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if self._holders == 0:
                for name in _PACKAGES:
                    self._turn_up(logging.getLogger(name))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if self._holders == 0:
                    self._undo.close()

    def _turn_up(self, logger: logging.Logger) -> None:
        if logger.propagate:
            to_root = _RootHandler(logger.getEffectiveLevel())
            logger.addHandler(to_root)
            logger.propagate = False
            self._undo.callback(logger.removeHandler, to_root)
            self._undo.callback(setattr, logger, "propagate", True)
        self._undo.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.DEBUG)


_debug_level = _DebugLevel()
