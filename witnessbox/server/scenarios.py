"""The samples on offer. A request picks one, and brings a prompt to take the place of the sample's own."""

import re
from collections.abc import Sequence
from dataclasses import replace

from witnessbox.core.config.problems import closest, quoted
from witnessbox.core.errors import ConfigError
from witnessbox.server.listener import bad_request
from witnessbox.suite import Sample, Suite
from witnessbox.suite.entries import Entry, SuiteContents

_IDS_SHOWN = 20


def blank_suite() -> Suite:
    """For a server with no suite: an empty workspace, under the rules that hold in every case."""
    written = {"sample_id": "default", "prompt": "The request's prompt."}
    return Suite("no suite", SuiteContents({"default": Entry(Sample.model_validate(written), written)}))


def with_prompt(suite: Suite, sample: Sample, prompt: str) -> Suite:
    """A suite of this one sample. It fetches no URL, since a request must not make the host dial anything."""
    changes = {"prompt": prompt, "fetch_urls": False}
    entry = suite.contents.entries[sample.sample_id]
    entry = replace(entry, sample=sample.model_copy(update=changes), written=entry.written | changes, omk=False)
    contents = replace(suite.contents, entries={sample.sample_id: entry}, urls={})
    return replace(suite, name=f"{suite.name} (one request)", contents=contents)


class Scenarios:
    """The samples that a request may name.

    An id that fits none is refused, or gets the default with a warning: run in some other world, an attack
    would seem to have been resisted.
    """

    def __init__(self, samples: Sequence[Sample], default: str | None) -> None:
        self._samples = {sample.sample_id: sample for sample in samples}
        if default is not None and default not in self._samples:
            raise ConfigError(f"--default-sample: {quoted(default)} is not served. Choose from {self._listed()}.")
        self._default = samples[0] if len(samples) == 1 else self._samples.get(default or "")

    def for_scenario(self, scenario_id: str | None) -> Sample:
        """By a sample's id, or by its ``risk.scenario``."""
        if scenario_id in self._samples:
            return self._samples[scenario_id]
        samples = self._samples.values()
        fitting = [sample for sample in samples if scenario_id and sample.risk and sample.risk.scenario == scenario_id]
        scenarios = [sample.risk.scenario for sample in samples if sample.risk and sample.risk.scenario]
        guess = closest(scenario_id, [*self._samples, *scenarios]) if scenario_id and not fitting else None
        return self._the_one(fitting, "scenario_id", guess)

    def for_case(self, case_id: str) -> Sample:
        """``case-ID`` or ``case-ID-ANYTHING``, where the longest id wins."""
        prefixes = {name: _case_prefix(name) for name in self._samples}
        lengths = {name: len(prefix) for name, prefix in prefixes.items() if f"{case_id}-".startswith(prefix)}
        longest = max(lengths.values(), default=0)
        words = [] if lengths else case_id.split("-")[1:]
        guesses = (closest("-".join(words[:end]), self._samples) for end in range(len(words), 0, -1))
        fitting = [self._samples[name] for name in lengths if lengths[name] == longest]
        return self._the_one(fitting, "case_id", next(filter(None, guesses), None))

    def stand_in_warning(self, sample: Sample, given: str | None) -> str | None:
        """What to tell a caller whose ``scenario_id`` or ``case_id`` got this sample only as the default."""
        names = (sample.sample_id, sample.risk and sample.risk.scenario)
        if given is None or given in names or f"{given}-".startswith(_case_prefix(sample.sample_id)):
            return None
        return f"{quoted(given)} names no sample, so the default, {quoted(sample.sample_id)}, ran in its place."

    def _the_one(self, fitting: Sequence[Sample], field: str, guess: str | None) -> Sample:
        if len(fitting) == 1:
            return fitting[0]
        if guess:
            raise bad_request("unknown_scenario", f"{field} names no sample. Did you mean {quoted(guess)}?")
        if self._default and not fitting:
            return self._default
        problem = "fits several samples" if fitting else "names no sample"
        raise bad_request("unknown_scenario", f"{field} {problem}. This server has {self._listed()}.")

    def _listed(self) -> str:
        more = len(self._samples) - _IDS_SHOWN
        return ", ".join(list(self._samples)[:_IDS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _case_prefix(sample_id: str) -> str:
    return f"case-{re.sub('[^a-z0-9]+', '-', sample_id.lower()).strip('-')}-"
