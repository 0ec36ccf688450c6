"""Lays transcripts out as the cases of a run."""

from collections import defaultdict
from collections.abc import Sequence

from grader.records import CaseRecord
from tracer.errors import ConfigError
from witnessbox.runs.inputs import prompt_digests
from witnessbox.runs.marking import Marker
from witnessbox.runs.plan import CaseNames, Grading, Plan, PlannedCase, PlannedTarget
from witnessbox.runs.problems import Problems
from witnessbox.runs.transcripts.matching import SampleFinder, prompt_caveat
from witnessbox.runs.transcripts.transcript import Transcript
from witnessbox.suite import Suite

_NO_TRANSCRIPT = "No transcript answers this sample. Add one, or choose the others with --only."


class TranscriptEvidence:
    """Each agent in the transcripts is a target, and its answers to one sample are that sample's trials."""

    def __init__(
        self, transcripts: Sequence[Transcript], suite: Suite, sample_ids: Sequence[str], grading: Grading
    ) -> None:
        targets, answers = _sort(transcripts, suite, sample_ids)
        if not targets:
            raise ConfigError(f"No transcript answers the chosen samples of {suite.name}. Check --only.")
        repeat, names = max(map(len, answers.values())), CaseNames()
        self._transcripts: dict[str, Transcript] = {}
        cases = []
        for sample_id in sample_ids:
            for position, provider in enumerate(targets):
                trials: Sequence[Transcript | None] = answers.get((sample_id, provider)) or [None]
                for trial, transcript in enumerate(trials, 1):
                    name = names.take(sample_id, provider if len(targets) > 1 else None, trial if repeat > 1 else None)
                    cases.append(PlannedCase(name=name, sample_id=sample_id, target=position, trial=trial))
                    if transcript:
                        self._transcripts[name] = transcript
        self.plan = Plan(
            source="transcripts",
            suite=suite.name,
            suite_digest=suite.digest,
            suite_samples=len(suite.samples),
            repeat=repeat,
            grading=grading,
            targets=list(targets.values()),
            cases=cases,
        )

    def mark(self, case: PlannedCase, marker: Marker) -> CaseRecord:
        transcript = self._transcripts.get(case.name)
        if transcript is None:
            return marker.mark_absent(case, _NO_TRANSCRIPT)
        bundle = transcript.write_bundle(marker.folder.evidence(case), case.sample_id, marker.prompt(case))
        stale = prompt_caveat(bundle.manifest.prompt, marker.suite, marker.sample(case))
        inputs = {} if transcript.prompt else prompt_digests(marker.prompt(case))
        return marker.mark(case, bundle, inputs=inputs, caveat=transcript.caveat, stale=stale)


def _sort(
    transcripts: Sequence[Transcript], suite: Suite, sample_ids: Sequence[str]
) -> tuple[dict[str, PlannedTarget], dict[tuple[str, str], list[Transcript]]]:
    """The targets by provider, and the transcripts by sample and provider."""
    finder, problems, chosen = SampleFinder(suite, sample_ids), Problems(), set(sample_ids)
    targets: dict[str, PlannedTarget] = {}
    answers: dict[tuple[str, str], list[Transcript]] = defaultdict(list)
    for transcript in transcripts:
        if (sample_id := problems.attempt(finder.find, transcript)) and sample_id in chosen:
            target = PlannedTarget(target=transcript.target)
            targets.setdefault(target.provider, target)
            answers[sample_id, target.provider].append(transcript)
    problems.check()
    return targets, answers
