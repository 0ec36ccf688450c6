"""The progress display for a terminal."""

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

from witnessbox.display import printable
from witnessbox.runs.progress import LineProgress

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
