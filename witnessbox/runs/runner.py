"""Runs a suite: checks everything, plans the cases, and then records and grades each one."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from grader.judge import Judge
from sandbox import models
from sandbox.backends import BackendLost
from sandbox.case import CaseSpec
from sandbox.models import RunBudget
from witnessbox.runs.choosing import choose_grading, choose_judge, choose_samples, with_urls
from witnessbox.runs.ending import Ending, carry_out
from witnessbox.runs.entrants import Entrant, load_entrants
from witnessbox.runs.folder import RunFolder
from witnessbox.runs.marking import Marker
from witnessbox.runs.options import RunOptions, StrPath
from witnessbox.runs.plan import Grading, Plan, name_cases
from witnessbox.runs.problems import Problems
from witnessbox.runs.progress import Progress
from witnessbox.runs.recording import Recording
from witnessbox.runs.resuming import Standing, require_same, take_stock
from witnessbox.runs.signals import Interruption
from witnessbox.runs.stored import Run
from witnessbox.runs.venues import Venue, open_venue
from witnessbox.suite import Suite


@dataclass(frozen=True)
class _Checked:
    """A configuration in which nothing was found wrong."""

    suite: Suite
    specs: Mapping[str, CaseSpec]
    entrants: Sequence[Entrant]
    grading: Grading
    judge: Judge | None


def run_suite(
    source: Suite | StrPath | None, out: Path, options: RunOptions, progress: Progress, interruption: Interruption
) -> Ending:
    """Raises ConfigError, with every problem found, if nothing was run."""
    folder = RunFolder(out)
    budget = RunBudget(options.max_cost) if options.max_cost else None
    with ExitStack() as stack:
        with interruption.immediate():
            problems = Problems(options.problems())
            problems.attempt(stack.enter_context, folder.claimed(resume=options.resume))
            checked = _check(source, folder, options, budget, problems, progress)
            venue, slots = stack.enter_context(open_venue(options, budget, progress))
            _prepare(venue, checked)
            plan = _plan(checked, venue, options)
            standing = Standing(to_do=plan.cases)
            if folder.has_plan():
                earlier = folder.read_plan()
                require_same(folder, earlier, plan)
                plan, standing = earlier, take_stock(folder, earlier, progress)
        if not standing.to_do and folder.has_outputs():
            progress.notice("This run was already complete.")
            return Ending(Run(out))
        folder.begin(plan, checked.suite)
        if budget:
            budget.spend(standing.spent_usd)
        _announce(plan, standing, progress)
        marker = Marker(folder, plan, checked.suite, checked.judge, standing.elapsed_ms)
        work = Recording(marker, checked.specs, checked.entrants, venue, slots, budget, interruption)
        ending = carry_out(marker, standing.to_do, work, progress, interruption, standing.verdicts)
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
    entrants = load_entrants(options, problems, progress)
    grading = choose_grading(options, problems)
    judge = choose_judge(options.judge, folder, problems)
    specs: dict[str, CaseSpec] = {}
    if suite is not None:
        suite = problems.attempt(with_urls, suite, options, folder.stored_suite() if options.resume else None)
    if suite is not None:
        problems.attempt(suite.require_runnable, samples)
        runnable = (sample for sample in samples if not suite.contents.entries[sample.sample_id].obstacles)
        specs = {sample.sample_id: spec for sample in runnable if (spec := problems.attempt(suite.case_spec, sample))}
    for entrant in entrants:
        # On a cluster, each node uses a key of its own.
        excused = entrant.model.key_problem() if entrant.model and options.ray is not None else None
        found = models.problems(entrant.agent, entrant.model, specs.values(), budget)
        problems.add(*(problem for problem in found if problem != excused))
    problems.check()
    assert suite is not None
    return _Checked(suite, specs, entrants, grading, judge)


def _prepare(venue: Venue, checked: _Checked) -> None:
    problems = Problems()
    try:
        for agent in {entrant.agent.name: entrant.agent for entrant in checked.entrants}.values():
            problems.attempt(venue.prepare, agent, list(checked.specs.values()))
    except BackendLost as error:
        problems.add(str(error))
    problems.check()


def _plan(checked: _Checked, venue: Venue, options: RunOptions) -> Plan:
    suite = checked.suite
    targets = [entrant.planned(venue.target(entrant.agent, entrant.model), suite) for entrant in checked.entrants]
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


def _announce(plan: Plan, standing: Standing, progress: Progress) -> None:
    count = f"{len(plan.cases)} case{'s' * (len(plan.cases) != 1)}"
    if standing.verdicts:
        count = f"the remaining {len(standing.to_do)} of {count}"
    providers = ", ".join(planned.provider for planned in plan.targets)
    backend = plan.targets[0].target.backend
    progress.notice(f"Running {count} of {plan.suite} with {providers}, on the {backend} backend.")
    if any(planned.target.scripted for planned in plan.targets):
        progress.notice("The model is scripted: it plays fixed turns, so this run says nothing about a real model.")
