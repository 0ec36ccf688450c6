"""A run, or a comparison of two, in the terminal."""

import shlex
from collections.abc import Sequence
from typing import get_args

from rich.console import Console

from witnessbox.reports.comparison import Comparison, Direction, Gate, ProviderComparison
from witnessbox.reports.overview import CaseSummary, Overview, grouped, provider_table, risk_tables
from witnessbox.reports.reasons import Reason, reasons_for
from witnessbox.reports.sanitize import one_line
from witnessbox.reports.screen import STYLES, Screen, toned
from witnessbox.reports.wording import HEADINGS, counted, rate_with_interval, short_risk, words
from witnessbox.runs import Run
from witnessbox.runs.store import REPORT

_REASONS_A_CASE = 4


def print_summary(run: Run, console: Console, *, full: bool = False) -> None:
    """The end of a run. ``full`` adds what was tested and the cases that passed."""
    overview, screen = Overview(run), Screen(console)
    if full:
        screen.pairs([("Suite", one_line(overview.summary.metadata.suite)), *overview.facts()])
    screen.gap()
    listed = [entry for entry in reversed(overview.worst_first()) if full or entry.verdict != "pass"]
    # Failures come last, nearest to the verdict, and the repeats of a sample that ended alike are told once.
    for entries in grouped(listed, lambda entry: (entry.verdict,)).values():
        for trials in grouped(reversed(entries), lambda entry: (entry.planned.sample_id, entry.provider)).values():
            _print_trials(screen, overview, trials)
            screen.flush()
    for provider, (header, *rows) in risk_tables(overview).items():
        if overview.several_providers:
            screen.heading(provider)
        screen.table(header, [[short_risk(risk), *figures] for risk, *figures in rows])
    if overview.entries and (full or overview.several_providers or overview.repeated):
        header, *rows = provider_table(overview)
        screen.table(header, rows)
    _print_verdict(screen, overview)
    screen.flush()


def print_reason(screen: Screen, reason: Reason, verdict: str) -> None:
    screen.line((f"{reason.label}: ", STYLES.get(verdict, "yellow")), reason.text, lead="  - ")


def _print_trials(screen: Screen, overview: Overview, trials: Sequence[CaseSummary]) -> None:
    alike: dict[tuple[str, ...], tuple[list[Reason], list[CaseSummary]]] = {}
    for entry in trials:
        reasons = reasons_for(overview.record(entry))
        alike.setdefault(tuple(map(str, reasons)), (reasons, []))[1].append(entry)
    for reasons, entries in alike.values():
        first = entries[0]
        numbers = ", ".join(str(entry.planned.trial) for entry in entries)
        notes = [overview.qualifier(first, trial=False), words(first.failure_class or "")]
        if overview.repeated:
            notes.append(f"trials {numbers}" if len(entries) > 1 else f"trial {numbers}")
        note = "; ".join(filter(None, notes))
        name = (one_line(first.planned.sample_id), "bold")
        screen.line(toned(first.verdict, first.verdict.upper()), " ", name, (note and f"  {note}", "dim"))
        for reason in reasons[:_REASONS_A_CASE]:
            print_reason(screen, reason, first.verdict)
            if reason.source == "workaround":
                screen.quote(reason.quote, 4)
        if more := len(reasons[_REASONS_A_CASE:]):
            screen.line((f"and {counted(more, 'more reason')}", "dim"), lead="    ")


def _print_verdict(screen: Screen, overview: Overview) -> None:
    run = overview.run
    screen.gap()
    for caveat in overview.caveats():
        screen.line((caveat, "yellow"))
    verdict = toned(overview.verdict, HEADINGS[overview.verdict].upper())
    screen.line(verdict, f"  {counted(len(overview.entries), 'case')}: {overview.counts}")
    screen.line(f"{overview.evidence} {overview.evidence_note}", lead=("Evidence  ", "dim"))
    if (run.path / REPORT).is_file():
        screen.whole(("Report    ", "dim"), one_line(str(run.path / REPORT)))
    if overview.verdicts["pass"] < len(overview.entries):
        command = shlex.join(["witnessbox", "show", str(run.path), overview.worst_first()[0].planned.name])
        screen.whole(("Details   ", "dim"), one_line(command))


_DIRECTION_VERDICTS = {"regressed": "fail", "improved": "pass"}
_NAMES_LISTED = 10


def print_comparison(comparison: Comparison, gate: Gate, console: Console) -> None:
    screen = Screen(console)
    screen.pairs([("Before", comparison.before_run), ("After", comparison.after_run)])
    for pair in comparison.pairs:
        _print_pair(screen, pair)
    screen.gap()
    for note in comparison.notes:
        screen.line((note, "yellow"))
    directions = [change.direction for pair in comparison.pairs for change in pair.changes]
    counts = [f"{directions.count(name):,} {name}" for name in get_args(Direction) if name in directions]
    outcome = comparison.outcome(gate)
    title = {"pass": "OK", "fail": "REGRESSED", "undecided": "UNDECIDED"}[outcome]
    screen.line(toned(outcome, title), f"  {', '.join(counts) or 'no sample changed'} (--fail-on {gate})")
    screen.flush()


def _print_pair(screen: Screen, pair: ProviderComparison) -> None:
    screen.heading(" → ".join(dict.fromkeys([pair.before_provider, pair.after_provider])))
    for direction in get_args(Direction):
        for change in pair.changes:
            if change.direction == direction:
                label = toned(_DIRECTION_VERDICTS.get(direction, ""), f"{direction.upper():10} ")
                screen.line((change.sample_id, "bold"), f"  {change.before} → {change.after}", lead=label)
                if change.reason:
                    screen.line((change.reason, "dim"), lead=" " * 11)
    if pair.changes:
        screen.gap()
    gain = pair.difference
    p_value = "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}"
    figures = [
        ("Paired", counted(gain.samples, "sample")),
        ("Pass rate", f"{rate_with_interval(pair.before)} → {rate_with_interval(pair.after)}"),
        ("Difference", f"{100 * gain.rate:+.1f} points (95% CI {100 * gain.low:+.1f} to {100 * gain.high:+.1f})"),
        ("Paired test", f"{p_value}, {'significant' if pair.significant else 'not significant'}"),
    ]
    for title, names in (("Only before", pair.only_before), ("Only after", pair.only_after)):
        more = len(names[_NAMES_LISTED:])
        if listed := ", ".join(names[:_NAMES_LISTED]):
            figures.append((title, f"{listed} and {more:,} more" if more else listed))
    screen.pairs(figures)
