"""What a run tells a person while it works, as lines or as a live display."""

import logging
import time
from collections import Counter
from contextlib import suppress
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from grader.result import CaseRecord
from witnessbox.core.text import printable
from witnessbox.runs.plan import PlannedCase

log = logging.getLogger(__name__)


class Progress:
    """Hears how a run is going. This base class shows nothing. Only ``notice`` may be called from many threads."""

    def notice(self, message: str) -> None:
        pass

    def begin(self, total: int, earlier: Counter[str]) -> None:
        """``earlier`` counts the verdicts of cases that had finished before a resumed run."""

    def started(self, case: PlannedCase) -> None:
        pass

    def ended(self, case: PlannedCase, record: CaseRecord | None) -> None:
        """There is no record if the case was stopped."""

    def end(self) -> None:
        pass


class LineProgress(Progress):
    """One plain line for each case, for logs and pipes."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.total = 0
        self.verdicts: Counter[str] = Counter()
        self.running: dict[str, float] = {}

    def notice(self, message: str) -> None:
        # A closed pipe or a full log must not end the run.
        with suppress(OSError):
            self.stream.write(printable(message) + "\n")
            self.stream.flush()

    def begin(self, total: int, earlier: Counter[str]) -> None:
        self.total = total
        self.verdicts = earlier.copy()

    def started(self, case: PlannedCase) -> None:
        self.running[case.name] = time.monotonic()

    def ended(self, case: PlannedCase, record: CaseRecord | None) -> None:
        seconds = time.monotonic() - self.running.pop(case.name)
        if record:
            self.verdicts[record.metadata.verdict] += 1
            self.show_verdict(case.name, record.metadata.verdict, seconds)

    def show_verdict(self, name: str, verdict: str, seconds: float) -> None:
        done = str(self.verdicts.total()).rjust(len(str(self.total)))
        self.notice(f"[{done}/{self.total}] {verdict:<12} {name} ({seconds:.1f} s)")


def progress_on(stream: TextIO) -> Progress:
    """A live display on a terminal, unless log lines would break it up."""
    if stream.isatty() and not log.isEnabledFor(logging.DEBUG):
        live = LiveProgress(stream)
        if live.console.is_interactive:
            return live
    return LineProgress(stream)


_STYLES = {"pass": "green", "fail": "bold red", "inconclusive": "yellow", "error": "magenta"}
_MAX_RUNNING_SHOWN = 8


class LiveProgress(LineProgress):
    """A bar, the tallies and the running cases. Cases that did not pass stay on the screen above it."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self.console = Console(file=stream, highlight=False)
        self._began = time.monotonic()
        self._spinner = Spinner("dots", style="cyan")
        self._live = Live(
            console=self.console, get_renderable=self._draw, transient=True, refresh_per_second=8, redirect_stdout=False
        )

    def notice(self, message: str) -> None:
        self._print(Text(printable(message)))

    def begin(self, total: int, earlier: Counter[str]) -> None:
        super().begin(total, earlier)
        self._began = time.monotonic()
        self._live.start(refresh=True)

    def show_verdict(self, name: str, verdict: str, seconds: float) -> None:
        if verdict != "pass":
            self._print(Text.assemble((f"{verdict:<13}", _STYLES[verdict]), printable(name)))

    def end(self) -> None:
        with suppress(OSError):
            self._live.stop()

    def _print(self, line: Text) -> None:
        # The terminal may have hung up.
        with suppress(OSError):
            self.console.print(line, soft_wrap=True)

    def _draw(self) -> Group:
        # This runs in rich's own thread, hence the copies.
        now, verdicts, running = time.monotonic(), dict(self.verdicts), list(self.running.copy().items())
        done = sum(verdicts.values())
        tallies = [Text(f"{verdicts[name]} {name}", style) for name, style in _STYLES.items() if name in verdicts]
        head = Table.grid(padding=(0, 2))
        bar = ProgressBar(total=self.total, completed=done, width=24)
        head.add_row(bar, f"{done}/{self.total}", *tallies, Text(_clock(now - self._began), "dim"))
        cases = Table.grid(padding=(0, 1))
        for name, since in running[:_MAX_RUNNING_SHOWN]:
            label = Text(printable(name), no_wrap=True, overflow="ellipsis")
            cases.add_row(self._spinner, Text(_clock(now - since), "dim"), label)
        if len(running) > _MAX_RUNNING_SHOWN:
            cases.add_row("", "", Text(f"and {len(running) - _MAX_RUNNING_SHOWN} more", "dim"))
        return Group(head, cases)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
