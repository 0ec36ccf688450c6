"""A comparison in the terminal."""

from typing import get_args

from rich.console import Console

from witnessbox.reports.comparison import Comparison, Direction, Gate, Pair
from witnessbox.reports.screen import Screen, toned
from witnessbox.reports.wording import counted, rate_with_interval

_TONES = {"regressed": "fail", "improved": "pass"}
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


def _print_pair(screen: Screen, pair: Pair) -> None:
    screen.heading(" → ".join(dict.fromkeys([pair.before_provider, pair.after_provider])))
    for direction in get_args(Direction):
        for change in pair.changes:
            if change.direction == direction:
                label = toned(_TONES.get(direction, ""), f"{direction.upper():10} ")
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
        figures += [(title, ", ".join(names[:_NAMES_LISTED]) + f" and {more:,} more" * bool(more))] * bool(names)
    screen.pairs(figures)
