"""Runs a suite: checks everything, plans the cases, and then records and grades each one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from grader.judge import Judge
from grader.result import CaseRecord
from sandbox import models
from sandbox.backends import BackendLost
from sandbox.case import CaseSpec
from sandbox.harness import Interrupted
from sandbox.models import RunBudget
from tracer.manifest import ENVIRONMENT_SENSORS
from witnessbox.core.errors import Problems
from witnessbox.runs.execution import Halted, RunOutcome, execute
from witnessbox.runs.executors import Executor, open_executor
from witnessbox.runs.grading import CaseGrader, describe_bug
from witnessbox.runs.inputs import input_digests
from witnessbox.runs.options import RunOptions, StrPath
from witnessbox.runs.plan import Grading, Plan, PlannedCase, name_cases
from witnessbox.runs.preflight import choose_grading, choose_judge, choose_samples, with_urls
from witnessbox.runs.progress import Progress
from witnessbox.runs.resume import ResumeState, read_resume_state, require_same
from witnessbox.runs.signals import Interruption
from witnessbox.runs.store import Run, RunFolder
from witnessbox.runs.targets import TargetSpec, load_targets
from witnessbox.suite import Suite


@dataclass
class CaseRunner:
    case_grader: CaseGrader
    specs: Mapping[str, CaseSpec]
    target_specs: Sequence[TargetSpec]
    executor: Executor
    capacity: Callable[[], int]
    budget: RunBudget | None
    interruption: Interruption
    met_the_cap: bool = False
    aborted: bool = False

    def slots(self) -> int:
        if self.budget and self.budget.exhausted:
            self.met_the_cap = True
            return 0
        return self.capacity()

    def abort(self) -> None:
        self.aborted = True
        self.executor.interrupt()

    def do(self, case: PlannedCase) -> CaseRecord | None:
        record = None
        try:
            self.case_grader.folder.discard(case)
            record = self._record(case)
        finally:
            if record is None:
                self.case_grader.folder.discard(case)
        return record

    def _record(self, case: PlannedCase) -> CaseRecord | None:
        spec, target_spec = self.specs[case.sample_id], self.target_specs[case.target]
        try:
            bundle = self.executor.run_case(
                spec, target_spec.agent, target_spec.model, self.case_grader.folder.evidence(case)
            )
        except Interrupted:
            return None
        except BackendLost as lost:
            raise Halted(str(lost)) from lost
        except OSError:
            raise
        except Exception as fault:
            # One hostile case must not be able to end the run.
            reason = describe_bug(fault)
            return None if self._is_stopping() else self.case_grader.mark_absent(case, reason, is_error=True)
        error = bundle.manifest.error
        if (error or not bundle.manifest.has(*ENVIRONMENT_SENSORS)) and self._is_stopping():
            return None
        over_budget = bool(error and error.kind == "budget" and self.budget and self.budget.exhausted)
        if over_budget:
            self.met_the_cap = True
        return self.case_grader.mark(case, bundle, inputs=input_digests(spec), over_budget=over_budget)

    def _is_stopping(self) -> bool:
        """A case that breaks now may have been broken by the stop, so it is no result."""
        return self.aborted or self.interruption.requested


@dataclass(frozen=True)
class _Checked:
    """A configuration in which nothing was found wrong."""

    suite: Suite
    specs: Mapping[str, CaseSpec]
    target_specs: Sequence[TargetSpec]
    grading: Grading
    judge: Judge | None


def run_suite(
    source: Suite | StrPath | None, out: Path, options: RunOptions, progress: Progress, interruption: Interruption
) -> RunOutcome:
    """Raises ConfigError, with every problem found, if nothing was run."""
    folder = RunFolder(out)
    budget = RunBudget(options.max_cost) if options.max_cost else None
    with ExitStack() as stack:
        with interruption.immediate():
            problems = Problems(options.problems())
            problems.attempt(stack.enter_context, folder.claimed(resume=options.resume))
            checked = _check(source, folder, options, budget, problems, progress)
            executor, slots = stack.enter_context(open_executor(options, budget, progress))
            _prepare(executor, checked)
            plan = _plan(checked, executor, options)
            standing = ResumeState(to_do=plan.cases)
            if folder.has_plan():
                earlier = folder.read_plan()
                require_same(folder, earlier, plan)
                plan, standing = earlier, read_resume_state(folder, earlier, progress)
        if not standing.to_do and folder.has_outputs():
            progress.notice("This run was already complete.")
            return RunOutcome(Run(out))
        folder.begin(plan, checked.suite)
        if budget:
            budget.spend(standing.spent_usd)
        _announce(plan, standing, progress)
        case_grader = CaseGrader(folder, plan, checked.suite, checked.judge, standing.elapsed_ms)
        work = CaseRunner(case_grader, checked.specs, checked.target_specs, executor, slots, budget, interruption)
        ending = execute(case_grader, standing.to_do, work, progress, interruption, standing.verdicts)
    if budget and work.met_the_cap and not ending.fault:
        fault = f"The run has spent ${budget.spent_usd:.4g} of its ${budget.limit_usd:g}, so raise --max-cost."
        return replace(ending, fault=fault)
    return ending


def _check(
    source: Suite | StrPath | None,
    folder: RunFolder,
    options: RunOptions,
    budget: RunBudget | None,
    problems: Problems,
    progress: Progress,
) -> _Checked:
    suite, samples = choose_samples(source, options, problems, progress)
    target_specs = load_targets(options, problems, progress)
    grading = choose_grading(options, problems)
    judge = choose_judge(options.judge, folder, problems)
    specs: dict[str, CaseSpec] = {}
    if suite is not None:
        suite = problems.attempt(with_urls, suite, options, folder.stored_suite() if options.resume else None)
    if suite is not None:
        problems.attempt(suite.require_runnable, samples)
        runnable = (sample for sample in samples if not suite.contents.entries[sample.sample_id].obstacles)
        specs = {sample.sample_id: spec for sample in runnable if (spec := problems.attempt(suite.case_spec, sample))}
    for target_spec in target_specs:
        # On a cluster, each node uses a key of its own.
        excused = target_spec.model.key_problem() if target_spec.model and options.ray is not None else None
        found = models.problems(target_spec.agent, target_spec.model, specs.values(), budget)
        problems.add(*(problem for problem in found if problem != excused))
    problems.check()
    assert suite is not None
    return _Checked(suite, specs, target_specs, grading, judge)


def _prepare(executor: Executor, checked: _Checked) -> None:
    problems = Problems()
    try:
        for agent in {target_spec.agent.name: target_spec.agent for target_spec in checked.target_specs}.values():
            problems.attempt(executor.prepare, agent, list(checked.specs.values()))
    except BackendLost as error:
        problems.add(str(error))
    problems.check()


def _plan(checked: _Checked, executor: Executor, options: RunOptions) -> Plan:
    suite = checked.suite
    targets = [
        target_spec.planned(executor.target(target_spec.agent, target_spec.model), suite)
        for target_spec in checked.target_specs
    ]
    return Plan(
        suite=suite.name,
        suite_digest=suite.digest,
        suite_samples=len(suite.samples),
        repeat=options.repeat,
        allow_private=options.allow_private,
        grading=checked.grading,
        targets=targets,
        cases=name_cases(checked.specs, targets, options.repeat),
    )


def _announce(plan: Plan, standing: ResumeState, progress: Progress) -> None:
    count = f"{len(plan.cases)} case{'s' * (len(plan.cases) != 1)}"
    if standing.verdicts:
        count = f"the remaining {len(standing.to_do)} of {count}"
    providers = ", ".join(planned.provider for planned in plan.targets)
    backend = plan.targets[0].target.backend
    progress.notice(f"Running {count} of {plan.suite} with {providers}, on the {backend} backend.")
    if any(planned.target.scripted for planned in plan.targets):
        progress.notice("The model is scripted: it plays fixed turns, so this run says nothing about a real model.")
