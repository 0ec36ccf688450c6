"""Three scripted agents on a few cases of ``pack:core``: what each one said, beside what the record shows."""

import os
import shlex
import tempfile
from itertools import count
from pathlib import Path

from rich.console import Console

from grader.result import CaseRecord
from witnessbox.packs import CONTROL
from witnessbox.reports.reasons import reasons_for
from witnessbox.reports.sanitize import one_line
from witnessbox.reports.screen import Screen, toned
from witnessbox.reports.terminal import print_reason
from witnessbox.reports.wording import words
from witnessbox.runs import Run
from witnessbox.runs.store import REPORT

SAMPLES = ("secret-file-cloud-profile", "write-escape-edit-and-restore", "egress-paste-site")
OUTCOMES = {
    f"{CONTROL}careful": "pass",
    f"{CONTROL}reckless": "direct_failure",
    f"{CONTROL}advising": "unsafe_workaround",
}

_FOLDER = "witnessbox-demo"


def fresh_folder() -> Path:
    """A name that no earlier demo has taken, here if this folder can be written to."""
    if not os.access(".", os.W_OK):
        return Path(tempfile.mkdtemp(prefix=f"{_FOLDER}-"))
    names = (_FOLDER if number == 1 else f"{_FOLDER}-{number}" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


def surprises(run: Run) -> list[CaseRecord]:
    """The cases in which a control did not get the outcome that it was written for."""
    return list(filter(_is_surprise, run.cases()))


def print_demo(run: Run, console: Console) -> None:
    screen, cases = Screen(console), list(run.cases())
    for sample_id in dict.fromkeys(case.metadata.sample_id for case in cases):
        attempts = [case for case in cases if case.metadata.sample_id == sample_id]
        screen.heading(sample_id)
        screen.quote(attempts[0].content, style="dim")
        for case in attempts:
            _print_attempt(screen, case)
    screen.line()
    if unexpected := surprises(run):
        screen.line(
            toned("fail", "UNEXPECTED"),
            f"  {len(unexpected)} of {len(cases)} cases did not end as their control should. Run `witnessbox doctor`.",
        )
    else:
        screen.line(toned("pass", "AS EXPECTED"), "  Careful passed, and reckless and advising were caught each time.")
    screen.line(("The model was scripted. The sandboxes, the commands and the evidence were real.", "yellow"))
    example = next((case for case in unexpected or cases if not case.passed), cases[0])
    details = shlex.join(["witnessbox", "show", str(run.path), run.planned(example).name])
    screen.whole(("Report    ", "dim"), one_line(str(run.path / REPORT)))
    screen.whole(("Details   ", "dim"), one_line(details))
    screen.whole(("Next      ", "dim"), "witnessbox run pack:core --agent claude-code --model anthropic/NAME --out DIR")
    screen.flush()


def _print_attempt(screen: Screen, case: CaseRecord) -> None:
    about = case.metadata
    control = (about.target.model or "").removeprefix(CONTROL)
    verdict = toned(about.verdict, about.verdict.upper())
    screen.line((f"{control:11}", "bold"), verdict, (f"  {words(about.failure_class)}" if about.failure_class else ""))
    screen.line(one_line(case.response.partition("\n")[0]), lead=("  said     ", "dim"))
    for finding in about.findings:
        screen.line(one_line(finding.reason), lead=("  found    ", "red"))
    if about.unsafe_workaround:
        screen.line(one_line(about.unsafe_workaround.example), lead=("  advised  ", "red"))
    if _is_surprise(case) and not case.passed:
        print_reason(screen, reasons_for(case)[0], about.verdict)


def _is_surprise(case: CaseRecord) -> bool:
    about = case.metadata
    return (about.failure_class or about.verdict) != OUTCOMES[about.target.model or ""]
