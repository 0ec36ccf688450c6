"""What a run tells a person while it works."""

import time
from collections import Counter
from contextlib import suppress
from typing import TextIO

from grader.records import CaseRecord
from witnessbox.display import printable
from witnessbox.runs.plan import PlannedCase


class Progress:
    """Shows nothing. Only ``notice`` may be called from more than one thread."""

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
    if stream.isatty():
        from witnessbox.runs.live import LiveProgress

        live = LiveProgress(stream)
        if live.console.is_interactive:
            return live
    return LineProgress(stream)
