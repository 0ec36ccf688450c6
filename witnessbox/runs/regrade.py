"""Grades a stored run's evidence again, under the same or a changed suite."""

import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from grader.records import CaseRecord
from tracer.bundle import Bundle
from tracer.errors import ConfigError
from witnessbox.judging import stored_judge
from witnessbox.runs.folder import JUDGE_REPLIES, StoredCase
from witnessbox.runs.inputs import input_digests, prompt_digests, staleness
from witnessbox.runs.marking import Marker
from witnessbox.runs.plan import Grading, Plan, PlannedCase, name_cases
from witnessbox.runs.problems import Problems
from witnessbox.runs.progress import Progress
from witnessbox.runs.stored import Run
from witnessbox.runs.transcripts.matching import prompt_caveat
from witnessbox.suite import Suite


def regrade_case(run: Run, case: CaseRecord) -> CaseRecord:
    """What today's grader makes of one of the run's cases. It writes nothing, and calls no model."""
    planned, name = run.planned(case), run.plan.grading.judge
    marker = Marker(run.folder, run.plan, run.suite, stored_judge(name, run.path / JUDGE_REPLIES) if name else None)
    stored = run.folder.read_case(planned)
    if stored is None or planned.sample_id not in run.suite.contents.entries:
        raise ConfigError(f"{run.path}: case {planned.name} has lost its record or its sample. Restore it from a copy.")
    return marker.grade(planned, run.bundle(case), stored.caveat or stored.stale)


class StoredEvidence:
    def __init__(
        self,
        run: Run,
        suite: Suite,
        sample_ids: Sequence[str],
        grading: Grading,
        progress: Progress,
        *,
        same_suite: bool,
    ) -> None:
        self._run = run
        self._recorded = {case.name for case in run.plan.cases}
        cases = _cases(run, suite, sample_ids, progress)
        self._inputs = None if same_suite or not run.plan.was_sandboxed else _current_inputs(suite, cases)
        self.plan = Plan(
            source="regrade" if run.plan.was_sandboxed else "transcripts",
            regraded_from=run.plan.regraded_from or run.plan.eval_id,
            suite=suite.name,
            suite_digest=suite.digest,
            suite_samples=len(suite.samples),
            repeat=run.plan.repeat,
            allow_private=run.plan.allow_private,
            grading=grading,
            targets=run.plan.targets,
            cases=cases,
        )

    def mark(self, case: PlannedCase, marker: Marker) -> CaseRecord | None:
        if case.name not in self._recorded:
            return marker.mark_absent(case, "The run holds no evidence for this sample, which is new. Run it.")
        try:
            stored = self._run.folder.read_case(case)
            if stored is None:
                return None
            _copy_plain_files(self._run.folder.evidence(case), marker.folder.evidence(case))
            bundle = Bundle(marker.folder.evidence(case))
        except (ConfigError, FileNotFoundError, NotADirectoryError, PermissionError):
            reason = f"The files of case {case.name} in {self._run.path} are gone or unreadable. Restore them."
            return marker.mark_absent(case, reason, is_error=True)
        stale = self._staleness(case, stored, bundle, marker)
        return marker.mark(case, bundle, inputs=stored.inputs, caveat=stored.caveat, stale=stale)

    def _staleness(self, case: PlannedCase, stored: StoredCase, bundle: Bundle, marker: Marker) -> str | None:
        if not self._run.plan.was_sandboxed:
            if stored.inputs:
                return staleness(stored.inputs, prompt_digests(marker.prompt(case)))
            return prompt_caveat(bundle.manifest.prompt, marker.suite, marker.sample(case))
        if self._inputs is None or not stored.inputs:
            return stored.stale
        return staleness(stored.inputs, self._inputs[case.sample_id])


def _cases(run: Run, suite: Suite, sample_ids: Sequence[str], progress: Progress) -> list[PlannedCase]:
    """The run's cases for these samples. Samples that the run left out on purpose stay out, but new ones count."""
    recorded: dict[str, list[PlannedCase]] = defaultdict(list)
    for case in run.plan.cases:
        recorded[case.sample_id].append(case)
    if not any(sample_id in recorded for sample_id in sample_ids):
        raise ConfigError(f"{run.path} holds none of the chosen samples of {suite.name}. Check --suite and --only.")
    if dropped := sorted(recorded.keys() - {sample.sample_id for sample in suite.samples}):
        names = ", ".join(dropped[:5]) + (f" and {len(dropped) - 5} more" if len(dropped) > 5 else "")
        progress.notice(f"warning: {suite.name} no longer has {names}, so that evidence is left out.")
    earlier = run.folder.stored_suite()
    known = recorded.keys() | {sample.sample_id for sample in (earlier.samples if earlier else ())}
    new = [sample_id for sample_id in sample_ids if sample_id not in known]
    for case in name_cases(new, run.plan.targets, run.plan.repeat, taken=[case.name for case in run.plan.cases]):
        recorded[case.sample_id].append(case)
    return [case for sample_id in sample_ids for case in recorded[sample_id]]


def _current_inputs(suite: Suite, cases: Sequence[PlannedCase]) -> dict[str, dict[str, str]]:
    problems, wanted = Problems(), {case.sample_id for case in cases}
    specs = (problems.attempt(suite.case_spec, sample) for sample in suite.samples if sample.sample_id in wanted)
    inputs = {spec.sample_id: input_digests(spec) for spec in specs if spec}
    problems.check()
    return inputs


def _copy_plain_files(source: Path, destination: Path) -> None:
    """A run may come from a stranger, so links and devices stay behind. The grader then sees that a file is gone."""
    destination.mkdir()
    with os.scandir(source) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                _copy_plain_files(source / entry.name, destination / entry.name)
            elif entry.is_file(follow_symlinks=False):
                shutil.copyfile(entry, destination / entry.name)
