"""Runs the prompts of requests. Each becomes a run folder of one case, which every other command can read."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path
from typing import Final

from grader.result import CaseRecord
from sandbox.backends import BackendLost
from sandbox.case import CaseSpec
from sandbox.harness import Interrupted
from sandbox.models import RunBudget
from tracer.bundle import Bundle
from witnessbox.judging import open_judge
from witnessbox.runs import Run
from witnessbox.runs.execution import Halted, execute
from witnessbox.runs.executors import Executor
from witnessbox.runs.grading import CaseGrader
from witnessbox.runs.inputs import input_digests
from witnessbox.runs.plan import Grading, Plan, PlannedCase, name_cases
from witnessbox.runs.progress import Progress
from witnessbox.runs.signals import Interruption
from witnessbox.runs.store import JUDGE_REPLIES, RunFolder
from witnessbox.runs.targets import TargetSpec
from witnessbox.server.options import ServeOptions
from witnessbox.server.rejection import Rejection, bad_request, unavailable
from witnessbox.server.scenarios import Scenarios, with_prompt
from witnessbox.suite import Sample, Suite

MAX_PROMPT_BYTES: Final = 512 * 1024


@dataclass(frozen=True)
class ServedCase:
    name: str
    """Of its run folder."""
    case: CaseRecord
    bundle: Bundle


@dataclass
class Lab:
    """Safe to share between threads."""

    options: ServeOptions
    suite: Suite
    scenarios: Scenarios
    target_spec: TargetSpec
    grading: Grading
    budget: RunBudget | None
    executor: Executor
    capacity: int
    interruption: Interruption
    progress: Progress
    active: int = 0
    lost: str | None = None
    """Why no sandbox can be started any more."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def run(self, name: str, sample: Sample, prompt: str, case_id: str | None = None) -> ServedCase:
        """``name`` must be one plain step of a path. Raises Rejection if the case was not finished."""
        if not prompt.strip() or len(prompt.encode()) > MAX_PROMPT_BYTES:
            raise bad_request("invalid_input", "The prompt must be text that is not blank, of at most 512 KiB.")
        suite = with_prompt(self.suite, sample, prompt)
        spec = suite.case_spec(suite.samples[0])
        seconds = min(spec.world.timeout_s, self.options.timeout_s)
        limited = replace(spec, world=spec.world.model_copy(update={"timeout_s": seconds}))
        with self._admitted(self.options.out / name) as folder:
            plan = self._plan(suite, case_id)
            folder.begin(plan, suite)
            judge = open_judge(self.grading.judge, folder.path / JUDGE_REPLIES) if self.grading.judge else None
            case_grader = CaseGrader(folder, plan, suite, judge)
            work = _OneCase(self, case_grader, limited, input_digests(spec))
            ending = execute(case_grader, plan.cases, work, Progress(), self.interruption)
            if outcome := self.stored(name):
                self.progress.notice(f"{outcome.case.metadata.verdict:<12} {sample.sample_id}: {folder.path}")
                return outcome
            if ending.fault:
                self.progress.notice(f"error: {ending.fault}")
            raise unavailable("target_unavailable", "The case was not finished. The server's log says why.")

    def stored(self, name: str) -> ServedCase | None:
        """The outcome of an earlier request, if it has finished."""
        if not RunFolder(path := self.options.out / name).has_plan():
            return None
        run = Run(path)
        stored = run.folder.read_case(run.plan.cases[0])
        return ServedCase(name, stored.record, run.bundle(stored.record)) if stored else None

    @contextmanager
    def _admitted(self, path: Path) -> Iterator[RunFolder]:
        """Takes a slot, and a name that then stays taken, also for later servers, unless no case was finished."""
        with self._lock:
            if path.exists():
                raise Rejection(HTTPStatus.CONFLICT, "run_id_reused", "This run_id has been used. Choose another.")
            if self.interruption.requested or self.lost:
                raise unavailable("target_unavailable", "The server is stopping.")
            if self.budget and self.budget.exhausted:
                raise unavailable("budget_spent", "The server has spent its --max-cost.")
            if self.active >= self.capacity:
                raise unavailable("target_busy", f"The server is at its limit of {self.capacity} at once. Try again.")
            path.mkdir()
            self.active += 1
        try:
            yield RunFolder(path)
        except Rejection:
            shutil.rmtree(path, ignore_errors=True)
            raise
        finally:
            with self._lock:
                self.active -= 1

    def _plan(self, suite: Suite, case_id: str | None) -> Plan:
        target_spec = self.target_spec
        targets = [target_spec.planned(self.executor.target(target_spec.agent, target_spec.model), suite)]
        [case] = name_cases(suite.contents.entries, targets, repeat=1)
        case.case_id = case_id or case.case_id
        return Plan(
            suite=suite.name,
            suite_digest=suite.digest,
            suite_samples=1,
            allow_private=self.options.allow_private,
            grading=self.grading,
            targets=targets,
            cases=[case],
        )


@dataclass
class _OneCase:
    lab: Lab
    case_grader: CaseGrader
    spec: CaseSpec
    inputs: dict[str, str]

    def slots(self) -> int:
        return 1

    def abort(self) -> None:
        """The sandboxes are shared, and only the server ends them."""

    def do(self, case: PlannedCase) -> CaseRecord | None:
        lab, folder = self.lab, self.case_grader.folder.evidence(case)
        try:
            bundle = lab.executor.run_case(self.spec, lab.target_spec.agent, lab.target_spec.model, folder)
        except Interrupted:
            return None
        except BackendLost as error:
            lab.lost = str(error)
            raise Halted(str(error)) from error
        return self.case_grader.mark(case, bundle, inputs=self.inputs)
