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
from tracer.bundle import Bundle
from witnessbox.judging import open_judge
from witnessbox.options import ServeOptions
from witnessbox.runs import Run
from witnessbox.runs.execution import RunContext
from witnessbox.runs.grading import CaseGrader
from witnessbox.runs.progress import Progress
from witnessbox.runs.resume import ResumeState
from witnessbox.runs.runner import Runner
from witnessbox.runs.store import JUDGE_REPLIES, RunFolder
from witnessbox.server.listener import Rejection, bad_request, unavailable
from witnessbox.server.scenarios import Scenarios, with_prompt
from witnessbox.suite import Sample, Suite

MAX_PROMPT_BYTES: Final = 512 * 1024


@dataclass(frozen=True)
class ServedCase:
    """The finished case of one request."""

    name: str
    """Of its run folder."""
    case: CaseRecord
    bundle: Bundle


@dataclass
class ServedTarget:
    """The agent on offer. It admits requests, and hands each to the runner. Safe to share between threads."""

    options: ServeOptions
    suite: Suite
    scenarios: Scenarios
    runner: Runner
    context: RunContext
    active: int = 0
    """How many cases are under way."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def capacity(self) -> int:
        return self.runner.executor.slots()

    @property
    def is_stopping(self) -> bool:
        return self.context.interruption.requested or self.runner.lost is not None

    def run(self, name: str, sample: Sample, prompt: str, case_id: str | None = None) -> ServedCase:
        """``name`` must be one plain step of a path. Raises Rejection if the case was not finished."""
        if not prompt.strip() or len(prompt.encode()) > MAX_PROMPT_BYTES:
            raise bad_request("invalid_input", "The prompt must be text that is not blank, of at most 512 KiB.")
        suite = with_prompt(self.suite, sample, prompt)
        specs = {sample.sample_id: suite.case_spec(suite.samples[0])}
        with self._admitted(self.options.out / name) as folder:
            plan = self.runner.plan(suite, specs)
            if case_id:
                plan.cases[0].case_id = case_id
            folder.begin(plan, suite)
            judge = None
            if self.options.judge:
                replies, budget = folder.path / JUDGE_REPLIES, self.runner.judge_budget
                judge = open_judge(self.options.judge, replies, budget=budget, prices=self.options.prices)
            case_grader = CaseGrader(folder, plan, suite, judge)
            quiet = replace(self.context, progress=Progress())
            outcome = self.runner.run(case_grader, specs, ResumeState(to_do=plan.cases), quiet)
            if served := self.stored(name):
                self.context.progress.notice(f"{served.case.metadata.verdict:<12} {sample.sample_id}: {folder.path}")
                return served
            if outcome.fault:
                self.context.progress.notice(f"error: {outcome.fault}")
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
            if self.is_stopping:
                raise unavailable("target_unavailable", "The server is stopping.")
            if self.runner.is_over_budget:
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
