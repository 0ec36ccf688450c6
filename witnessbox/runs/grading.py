"""Grades evidence that already exists, a stored run's or transcripts, into a run folder of its own."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from grader.records import CaseRecord
from witnessbox.judging import stored_judge
from witnessbox.runs.choosing import choose_grading, choose_judge, choose_samples, with_urls
from witnessbox.runs.ending import Ending, carry_out
from witnessbox.runs.folder import JUDGE_REPLIES, RunFolder
from witnessbox.runs.marking import Marker
from witnessbox.runs.options import DEFAULT_JOBS, RegradeOptions, StrPath
from witnessbox.runs.plan import Grading, Plan, PlannedCase
from witnessbox.runs.problems import Problems
from witnessbox.runs.progress import Progress
from witnessbox.runs.regrade import StoredEvidence
from witnessbox.runs.signals import Interruption
from witnessbox.runs.stored import Run, open_run
from witnessbox.runs.transcripts.evidence import TranscriptEvidence
from witnessbox.runs.transcripts.reading import read_transcripts
from witnessbox.suite import Suite


class Evidence(Protocol):
    plan: Plan

    def mark(self, case: PlannedCase, marker: Marker) -> CaseRecord | None:
        """Put the case's evidence in the marker's folder, and finish the case. None if it never ran."""


def grade_evidence(
    source: Suite | StrPath | None, out: Path, options: RegradeOptions, progress: Progress, interruption: Interruption
) -> Ending:
    """Raises ConfigError, with every problem found, if nothing was graded."""
    folder = RunFolder(out)
    with ExitStack() as stack:
        with interruption.immediate():
            problems = Problems(options.problems())
            problems.check()
            problems.attempt(stack.enter_context, folder.claimed())
            marker, evidence = _check(source, folder, options, problems, progress)
        folder.begin(marker.plan, marker.suite)
        # Threads pay only while a judge is being waited for.
        work = _Marking(marker, evidence, options.jobs or (DEFAULT_JOBS if options.judge else 1))
        return carry_out(marker, marker.plan.cases, work, progress, interruption)


def _check(
    source: Suite | StrPath | None, folder: RunFolder, options: RegradeOptions, problems: Problems, progress: Progress
) -> tuple[Marker, Evidence]:
    run = None if options.run is None else problems.attempt(open_run, options.run)
    if run and run.path.resolve() in folder.path.resolve().parents:
        problems.add(f"{folder.path} is inside the run that is being graded. Give --out a folder beside it.")
    same_suite = options.run is not None and source is None and options.skill is None
    if same_suite:
        source = problems.attempt(Suite.stored, run.path) if run else None
        if source is None:
            raise problems.error()
    suite, samples = choose_samples(source, options, problems, progress)
    transcripts = read_transcripts([Path(path) for path in options.transcripts], problems)
    grading = choose_grading(options, problems)
    replies = run.path / JUDGE_REPLIES if run else None
    judge = choose_judge(options.judge, folder, problems, replies)
    problems.check()
    assert suite is not None
    sample_ids = [sample.sample_id for sample in samples]
    evidence: Evidence
    if run:
        grading = _inherited(grading, run)
        if replies and grading.judge and not judge:
            judge = stored_judge(grading.judge, replies, copy_to=folder.path / JUDGE_REPLIES)
        suite = with_urls(suite, options, run.folder.stored_suite()) if run.plan.was_sandboxed else suite
        evidence = StoredEvidence(run, suite, sample_ids, grading, progress, same_suite=same_suite)
    else:
        evidence = TranscriptEvidence(transcripts, suite, sample_ids, grading)
    return Marker(folder, evidence.plan, suite, judge), evidence


def _inherited(given: Grading, run: Run) -> Grading:
    """What is not given again stays as it was in the run."""
    earlier = run.plan.grading
    judging = given if given.judge or given.no_judge else earlier
    return Grading(judge=judging.judge, no_judge=judging.no_judge, patterns=given.patterns or earlier.patterns)


@dataclass
class _Marking:
    marker: Marker
    evidence: Evidence
    jobs: int

    def slots(self) -> int:
        return self.jobs

    def do(self, case: PlannedCase) -> CaseRecord | None:
        return self.evidence.mark(case, self.marker)

    def abort(self) -> None:
        """There is no sandbox to end, and a long search notices the interruption by itself."""
