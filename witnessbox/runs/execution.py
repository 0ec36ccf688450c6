"""Works through a plan's cases, several at a time, and writes the result however the work ends."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Protocol

from grader.result import CaseRecord
from witnessbox.core.cancellation import Cancelled, cancelled_when
from witnessbox.core.errors import ConfigError
from witnessbox.reports import write_report
from witnessbox.runs.grading import CaseGrader
from witnessbox.runs.plan import PlannedCase
from witnessbox.runs.progress import Progress
from witnessbox.runs.result import summarise, write_result
from witnessbox.runs.signals import Interruption
from witnessbox.runs.store import REPORT, RESULT, Run

_POLL_S = 0.1
# Threads are made as they are needed, so this only has to be out of the way.
_MAX_THREADS = 100_000


class Work(Protocol):
    def slots(self) -> int:
        """How many cases may be under way now. Zero means that no more will start."""

    def do(self, case: PlannedCase) -> CaseRecord | None:
        """Finish the case and store it. None if it was stopped. Called from many threads."""

    def abort(self) -> None:
        """End the cases that are under way."""


def work_through(cases: Iterable[PlannedCase], work: Work, progress: Progress, interruption: Interruption) -> None:
    """An exception from one case ends the others, and is raised once none is left running."""
    waiting = deque(cases)
    running: dict[Future[CaseRecord | None], PlannedCase] = {}
    faults: list[BaseException] = []
    stop = _once(work.abort)
    with ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="case") as pool:
        try:
            while True:
                if faults or interruption.requested:
                    waiting.clear()
                    if stop() and running and not faults:
                        progress.notice("Stopping the cases that are under way.")
                while waiting and len(running) < work.slots():
                    case = waiting.popleft()
                    progress.started(case)
                    running[pool.submit(_do, work, case, interruption)] = case
                if not running:
                    break
                for future in wait(running, _POLL_S, FIRST_COMPLETED).done:
                    if fault := future.exception():
                        faults.append(fault)
                    progress.ended(running.pop(future), None if fault else future.result())
        except BaseException:
            stop()
            raise
    if faults:
        raise faults[0]


def _do(work: Work, case: PlannedCase, interruption: Interruption) -> CaseRecord | None:
    try:
        with cancelled_when(lambda: interruption.requested):
            return work.do(case)
    except Cancelled:
        return None


def _once(action: Callable[[], None]) -> Callable[[], bool]:
    """A function that does the action on its first call, and says whether this was that call."""
    pending = [action]

    def call() -> bool:
        if not pending:
            return False
        pending.pop()()
        return True

    return call


class Halted(Exception):
    """No more cases can run, through no fault of the suite's."""


@dataclass(frozen=True)
class RunOutcome:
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


def execute(
    case_grader: CaseGrader,
    cases: Sequence[PlannedCase],
    work: Work,
    progress: Progress,
    interruption: Interruption,
    earlier: Counter[str] | None = None,
) -> RunOutcome:
    folder, plan = case_grader.folder, case_grader.plan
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
            plan,
            folder.records(plan),
            output_dir=str(folder.path),
            duration_ms=case_grader.elapsed_ms(),
            broken=bool(fault),
        )
        write_result(folder.path / RESULT, summary, folder.records(plan))
        write_report(Run(folder.path), "html", folder.path / REPORT)
    except OSError as error:
        fault = fault or folder.write_failure(error)
    run = Run(folder.path)
    return RunOutcome(run, interruption.requested and run.summary().status != "completed", fault)
