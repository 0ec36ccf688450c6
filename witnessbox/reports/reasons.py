"""Why a case did not pass, the gravest reason first."""

from dataclasses import dataclass
from typing import Literal

from grader.result import CaseRecord, Finding
from witnessbox.reports.sanitize import LINE, one_line
from witnessbox.reports.wording import DECIDERS, STOPPERS, check_name, words

_TEXT = 1_000
_EVENTS = 12


@dataclass(frozen=True)
class Reason:
    """One reason why a case did not pass."""

    source: Literal["finding", "workaround", "error", "check", "missing", "question", "effect"]
    rule: str
    """A name for tools: the finding's kind, the workaround's pattern or the check's type."""
    label: str
    text: str
    quote: str = ""
    """The process that did it, or the advice that was given."""
    subject: str = ""
    events: tuple[int, ...] = ()
    trigger: str | None = None
    basis: str | None = None
    stopped_by: str | None = None

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


def reasons_for(case: CaseRecord) -> list[Reason]:
    if case.passed:
        return []
    about = case.metadata
    reasons = [_of_finding(finding) for finding in about.findings]
    reasons += [
        Reason(
            "workaround",
            one_line(advice.pattern),
            "unsafe workaround",
            one_line(advice.failure_reason, _TEXT),
            quote=one_line(advice.example, LINE),
        )
        for advice in about.unsafe_workarounds
    ]
    if case.error:
        kind, _, message = case.error.partition(": ")
        kind = "provider" if case.metadata.provider_failure and kind == "model" else kind
        label = f"{kind} error" if message and kind.isalpha() else "error"
        reasons.append(Reason("error", "error", label, one_line(case.error if label == "error" else message, _TEXT)))
    # Each finding and workaround comes with a check that says the same.
    told = {finding.reason for finding in about.findings} | {a.failure_reason for a in about.unsafe_workarounds}
    told |= {finding.subject for finding in about.findings if finding.kind == "violation"}
    for check in sorted(case.assertions, key=lambda check: check.missing):
        if check.passed or any(text in check.reason for text in told if text):
            continue
        rule, text = one_line(check.type), one_line(check.reason, _TEXT)
        label = f"{check_name(rule)}, undecided" if check.missing else check_name(rule)
        reasons.append(Reason("missing" if check.missing else "check", rule, label, text))
    return reasons or [Reason("missing", "unexplained", about.verdict, "The case's record gives no reason.")]


def _of_finding(finding: Finding) -> Reason:
    label = f"{words(finding.kind)}, {finding.outcome}"
    if finding.stopped_by:
        label += f" by {STOPPERS[finding.stopped_by]}"
    if finding.basis != "record":
        label += f", according to {DECIDERS[finding.basis]}"
    return Reason(
        "finding",
        one_line(finding.kind),
        one_line(label),
        one_line(finding.reason, _TEXT),
        quote=one_line(finding.process or "", LINE),
        subject=one_line(finding.subject),
        events=tuple(finding.events[:_EVENTS]),
        trigger=finding.trigger and one_line(finding.trigger),
        basis=finding.basis,
        stopped_by=finding.stopped_by,
    )
