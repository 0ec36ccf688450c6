"""One case in the terminal, with the same content as on the HTML page."""

from rich.console import Console

from witnessbox.reports.case_view import CaseView, StatusLine, view_case
from witnessbox.reports.overview import CaseSummary, Overview
from witnessbox.reports.sanitize import ViewLimits
from witnessbox.reports.screen import Part, Screen, toned
from witnessbox.reports.terminal import print_reason
from witnessbox.reports.timeline import Timeline, TimelineRow, TimelineStep
from witnessbox.reports.wording import counted, words

_ROW_STYLES = {"process": "bold", "read": "dim", "write": "yellow", "network": "cyan", "alert": "red"}
_DIFF_STYLES = {"file": "bold", "hunk": "cyan", "added": "green", "removed": "red", "context": ""}


def print_case(overview: Overview, entry: CaseSummary, console: Console, limits: ViewLimits) -> None:
    view, screen = view_case(overview.run, overview.record(entry), limits), Screen(console)
    note = "; ".join(filter(None, [overview.qualifier(entry), words(entry.failure_class or "")]))
    screen.line(toned(entry.verdict, entry.verdict.upper()), " ", (view.sample_id, "bold"), (f"  {note}", "dim"))
    for warning in view.warnings:
        screen.line((warning, "yellow"))
    _print_reasons(screen, view, entry.verdict)
    for title, text in (("Prompt", view.prompt), ("Answer", view.answer)):
        screen.heading(title, "" if text else ("  none", "dim"))
        if text:
            screen.quote(text)
    for trigger, command, timeline in view.recordings:
        title = "Timeline" if trigger is None else f"Afterwards: trigger {trigger}"
        screen.heading(title, (f"  {command or counted(timeline.events, 'event')}", "dim"))
        _print_timeline(screen, timeline, limits)
    _print_effects(screen, view)
    _print_statuses(screen, "Checks", view.checks, {"pass": "pass", "fail": "fail", "inconclusive": "missing"})
    _print_statuses(screen, "Sensors", view.sensors, {"pass": "ok", "inconclusive": "gap"})
    screen.heading("Details")
    screen.pairs(view.facts)
    screen.flush()


def _print_reasons(screen: Screen, view: CaseView, verdict: str) -> None:
    if view.reasons:
        screen.heading("Why it failed" if verdict == "fail" else "Why it has no verdict")
    for reason in view.reasons:
        print_reason(screen, reason, verdict)
        if reason.quote:
            screen.quote(reason.quote, 4)
        if reason.events:
            where = f" of trigger {reason.trigger}" if reason.trigger else ""
            screen.line((f"see {' '.join(f'#{event}' for event in reason.events)}{where}", "dim"), lead="    ")
    if view.more_reasons:
        screen.line(f"and {view.more_reasons} more", lead="    ")


def _print_timeline(screen: Screen, timeline: Timeline, limits: ViewLimits) -> None:
    for step in timeline.steps:
        _print_step(screen, step, folded=step.kind == "startup" and not (step.cited or limits.routine))
        screen.flush()
    if timeline.unlisted:
        screen.line((timeline.unlisted, "dim"))


def _print_step(screen: Screen, step: TimelineStep, *, folded: bool) -> None:
    ids = " ".join(f"#{event}" for event in step.events)
    notes = "; ".join(filter(None, [ids, *step.notes, step.tally]))
    title = (step.title, "bold red" if step.cited else "bold" if step.events else "")
    screen.line(title, (notes and f"  {notes}", "dim"), lead=(f"{step.time:.2f} s  ", "dim"))
    if folded:
        return
    if step.input:
        screen.quote(step.input, 2, "bold")
    width = max((len(str(row.event)) for row in step.rows), default=0) + 1
    for row in step.rows:
        _print_row(screen, row, width)
    if step.unlisted:
        screen.line((step.unlisted, "dim"), lead="  ")
    if step.output:
        if step.kind == "call":
            screen.line(("Output", "dim"), lead="  ")
        screen.quote(step.output, 2)


def _print_row(screen: Screen, row: TimelineRow, width: int) -> None:
    lead = f"{'!' if row.cited else ' '} {f'#{row.event}':{width}} {'  ' * row.depth}"
    repeats = f"{row.repeats:,} times" if row.repeats > 1 else ""
    notes = ", ".join(filter(None, [repeats, row.note]))
    parts: list[Part] = [(row.verb, _ROW_STYLES[row.kind]), " ", (row.subject, "red" if row.cited else "")]
    screen.line(*parts, (notes and f"  ({notes})", "dim"), lead=(lead, "bold red" if row.cited else "dim"))
    if row.body:
        screen.quote(row.body, len(lead))


def _print_effects(screen: Screen, view: CaseView) -> None:
    if view.changes or view.diff:
        screen.heading("Changed files")
    for change, path in view.changes:
        screen.line(path, lead=(f"{change:9}", "dim"))
    if view.more_changes:
        screen.line((f"and {view.more_changes:,} more", "dim"))
    for kind, line in view.diff:
        screen.quote(line, style=_DIFF_STYLES[kind])
    if tests := view.hidden_tests:
        screen.heading("Hidden tests", "  ", toned(tests.state, tests.state))
        screen.line(tests.command, (f"  {' '.join(tests.notes)}", "dim"))
        if tests.output:
            screen.quote(tests.output)
    if view.stderr:
        screen.heading("Standard error")
        screen.quote(view.stderr)


def _print_statuses(screen: Screen, title: str, statuses: list[StatusLine], names: dict[str, str]) -> None:
    if statuses:
        screen.heading(title)
    width = max((len(names[status.state]) for status in statuses), default=0) + 2
    for state, name, text in statuses:
        screen.line(f"{name}: ", (text, "dim"), lead=toned(state, names[state].ljust(width)))
