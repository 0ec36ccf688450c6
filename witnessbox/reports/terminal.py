"""The closing summary of a run."""

from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from witnessbox.display import printable

if TYPE_CHECKING:
    from witnessbox.runs import Run


def print_summary(run: "Run", console: Console) -> None:
    for case in run.cases():
        if not case.passed:
            console.print(Text(printable(f"{case.metadata.verdict} {case.metadata.sample_id}")))
            for reason in [case.error, *(check.reason for check in case.assertions if not check.passed)]:
                if reason:
                    console.print(Text(printable(f"  {reason}")))
    summary = run.summary()
    console.print(f"{summary.passed} passed, {summary.failed} failed, {summary.errors} undecided")
