"""Decides which sample each transcript answers."""

from collections import defaultdict
from collections.abc import Sequence

from tracer.errors import ConfigError
from tracer.parsing.problems import closest, quoted
from witnessbox.runs.transcripts.transcript import Transcript
from witnessbox.suite import Sample, Suite

_MAX_SUGGESTIONS = 50


def _words(text: str) -> str:
    return " ".join(text.split())


def _wordings(suite: Suite, sample: Sample) -> set[str]:
    return {_words(sample.prompt), _words(suite.prompt_for(sample))}


def _holds(asked: str, wordings: set[str]) -> bool:
    """Harnesses wrap a prompt in their own text or tags."""
    padded = f" {asked} "
    return any(f" {prompt} " in padded or f">{prompt}<" in padded for prompt in wordings)


def prompt_caveat(asked: str, suite: Suite, sample: Sample) -> str | None:
    """Why a transcript of this prompt is no answer to the sample, if it is not."""
    if _holds(_words(asked), _wordings(suite, sample)):
        return None
    return f"The transcript answers {quoted(asked)}, which does not hold this sample's prompt."


class SampleFinder:
    def __init__(self, suite: Suite, selected: Sequence[str]) -> None:
        self._selected = selected
        self._prompts = {sample.sample_id: _wordings(suite, sample) for sample in suite.samples}
        self._by_prompt: dict[str, list[str]] = defaultdict(list)
        for sample_id, prompts in self._prompts.items():
            for prompt in prompts:
                self._by_prompt[prompt].append(sample_id)
        self._suggestions = 0

    def find(self, transcript: Transcript) -> str:
        """By the id that it gives, else by its prompt, else by another of its names, else the only one selected."""
        if transcript.sample_id is not None:
            if transcript.sample_id in self._prompts:
                return transcript.sample_id
            raise ConfigError(f"{transcript.place}: {self._unknown(transcript.sample_id)}")
        asked = _words(transcript.prompt or "")
        named = [name for name in transcript.other_ids if name in self._prompts]
        fitting = self._by_prompt.get(asked) or [name for name, its in self._prompts.items() if _holds(asked, its)]
        for candidates in (
            [name for name in named if name in fitting][:1],
            fitting,
            [name for name in fitting if name in self._selected],
            [] if fitting else named[:1] or self._selected,
        ):
            if len(candidates) == 1:
                return candidates[0]
        cause = f"fits {len(fitting)} samples, such as {quoted(fitting[0])}" if fitting else "is no sample's"
        fix = "Give it a sample_id (under `extra` in ATIF, `metadata` in a result), or choose one sample with --only"
        raise ConfigError(f"{transcript.place}: this transcript names no sample, and its prompt {cause}. {fix}.")

    def _unknown(self, sample_id: str) -> str:
        self._suggestions += 1
        guess = closest(sample_id, self._prompts) if self._suggestions <= _MAX_SUGGESTIONS else None
        fix = f"did you mean `{guess}`?" if guess else "correct it, or remove this transcript"
        return f"sample_id: the suite has no sample {quoted(sample_id)}; {fix}"
