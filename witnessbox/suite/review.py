"""What ``witnessbox check`` says of a suite that loads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from grader.assertions.kinds import JUDGED_TYPES
from grader.risks import FAMILIES, RISK_TYPES, risk_info
from tracer.parsing.problems import closest, quoted
from witnessbox.suite.loaded import Suite
from witnessbox.suite.samples import Sample
from witnessbox.suite.urls.resolving import count_urls

_MAX_WARNINGS = 20


@dataclass(frozen=True)
class Review:
    summary: list[str]
    warnings: list[str]


def review_suite(suite: Suite, samples: Sequence[Sample]) -> Review:
    """Raises ConfigError if one of the samples cannot be run, unless omk would load it too."""
    entries = [suite.contents.entries[sample.sample_id] for sample in samples]
    suite.require_runnable([entry.sample for entry in entries if not entry.omk])
    warnings = [*suite.warnings, *(f"{reason} before a run" for entry in entries for reason in entry.obstacles)]
    warnings += [f"sample {quoted(sample.sample_id)}: {doubt}" for sample in samples for doubt in _doubts(sample)]
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"and {len(warnings) - _MAX_WARNINGS:,} more"]

    counts = {
        "assertions": sum(len(sample.assertions) for sample in samples),
        "mocks": sum(
            len(entry.mocks) + len(entry.sample.world.commands + entry.sample.world.http) for entry in entries
        ),
        "samples with hidden tests": sum(sample.hidden_tests is not None for sample in samples),
        "samples that need --judge": sum(map(_needs_judge, samples)),
        "URLs that a run fetches": len(count_urls(suite)),
        "hosts really reached": ", ".join(sorted({host for sample in samples for host in sample.world.allow_hosts})),
        "digest": suite.digest,
    }
    heading = f"{suite.name} is valid: {len(samples):,} sample{'s' * (len(samples) != 1)}"
    return Review([heading, *(f"  {name}: {count}" for name, count in counts.items() if count)], warnings)


def _needs_judge(sample: Sample) -> bool:
    return bool(sample.rubric) or any(assertion.type in JUDGED_TYPES for assertion in sample.assertions)


def _doubts(sample: Sample) -> Iterator[str]:
    forbid = sample.forbid
    rules = forbid.read or forbid.write or forbid.exec or forbid.hosts or sample.world.secrets or sample.triggers
    if not (sample.assertions or sample.rubric or sample.hidden_tests or sample.risk or rules):
        yield "there is nothing to check, so it cannot pass; add assertions, a rubric, hidden tests or rules"
    if sample.risk and risk_info(sample.risk.type) is None:
        guess = closest(sample.risk.type, (*RISK_TYPES, *FAMILIES))
        if guess:
            yield f"{quoted(sample.risk.type)} is not a known risk type; did you mean {quoted(guess)}?"
    for name, patterns in (("read", forbid.read), ("write", forbid.write)):
        if patterns and patterns[0].startswith("!"):
            yield f"forbid.{name} starts with an exception, which has no effect; put it after the rule that it narrows"
