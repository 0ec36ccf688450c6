"""Works through cases, several at a time, until they are done or something says stop."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from grader.records import CaseRecord
from tracer.cancellation import Cancelled, cancelled_when
from witnessbox.runs.plan import PlannedCase
from witnessbox.runs.progress import Progress
from witnessbox.runs.signals import Interruption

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
