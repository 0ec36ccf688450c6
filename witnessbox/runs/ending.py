"""Carries a plan through to its result and report, however the work ends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tracer.errors import ConfigError
from witnessbox.reports import write_report
from witnessbox.runs.folder import REPORT, RESULT
from witnessbox.runs.marking import Marker
from witnessbox.runs.plan import PlannedCase
from witnessbox.runs.progress import Progress
from witnessbox.runs.result import summarise, write_result
from witnessbox.runs.schedule import Work, work_through
from witnessbox.runs.signals import Interruption
from witnessbox.runs.stored import Run


class Halted(Exception):
    """No more cases can run, through no fault of the suite's."""


@dataclass(frozen=True)
class Ending:
    run: Run
    interrupted: bool = False
    fault: str | None = None
    """What stopped the run, or kept its result from being written."""

    def explanation(self) -> str:
        """For a run that was interrupted or had a fault: what happened, and what to do."""
        summary, plan = self.run.summary(), self.run.plan
        cause = "Interrupted." if self.interrupted else f"Stopped early. {(self.fault or '').rstrip('.')}."
        advice = "Add --resume to the same command to finish." if plan.source == "sandbox" else "Grade afresh."
        return f"{cause} {summary.total_cases} of {len(plan.cases)} cases are saved in {self.run.path}. {advice}"


def carry_out(
    marker: Marker,
    cases: Sequence[PlannedCase],
    work: Work,
    progress: Progress,
    interruption: Interruption,
    earlier: Counter[str] | None = None,
) -> Ending:
    folder, plan = marker.folder, marker.plan
    fault = None
    progress.begin(len(plan.cases), earlier or Counter())
    try:
        work_through(cases, work, progress, interruption)
    except (Halted, ConfigError) as error:
        fault = str(error)
    except OSError as error:
        fault = folder.write_failure(error)
    finally:
        progress.end()
    try:
        summary = summarise(
            plan, folder.records(plan), output_dir=str(folder.path), duration_ms=marker.elapsed_ms(), broken=bool(fault)
        )
        write_result(folder.path / RESULT, summary, folder.records(plan))
        write_report(Run(folder.path), "html", folder.path / REPORT)
    except OSError as error:
        fault = fault or folder.write_failure(error)
    run = Run(folder.path)
    return Ending(run, interruption.requested and run.summary().status != "completed", fault)
