"""A Markdown summary, short enough for a pull request. Others' text goes in code spans, where nothing is live."""

import re
from collections.abc import Iterator

from witnessbox.reports.conduct import QuestionView, remarks_on
from witnessbox.reports.overview import CaseSummary, Overview, Table, provider_table, risk_tables
from witnessbox.reports.reasons import reasons_for
from witnessbox.reports.sanitize import one_line
from witnessbox.reports.wording import HEADINGS, counted, words
from witnessbox.runs import Run

# GitHub refuses a comment of more than 65,536 characters.
_ROOM_FOR_CASES = 45_000
_REASONS_A_CASE = 4


def render(run: Run) -> Iterator[str]:
    overview = Overview(run)
    yield f"# {HEADINGS[overview.verdict]}: {_code(overview.summary.metadata.suite)}\n\n"
    yield f"**{counted(len(overview.entries), 'case')}: {overview.counts}.** "
    yield f"Evidence: {overview.evidence} {overview.evidence_note}.\n"
    yield from (f"\n> {caveat}\n" for caveat in overview.caveats())
    if overview.entries:
        yield _table(provider_table(overview))
    for provider, table in risk_tables(overview).items():
        suffix = f": {_code(provider)}" if overview.several_providers else ""
        yield f"\n## Failure rate by risk{suffix}\n{_table(table)}"
    yield from _cases(overview)
    yield "\n## About this run\n\n"
    yield from (f"- {name}: {_code(value)}\n" for name, value in overview.facts())


def _cases(overview: Overview) -> Iterator[str]:
    entries = [entry for entry in overview.worst_first() if entry.needs_attention]
    room, headings = _ROOM_FOR_CASES, set[str]()
    for position, entry in enumerate(entries):
        text = _case(overview, entry)
        heading = "Cases that passed with remarks" if entry.verdict == "pass" else "Cases that did not pass"
        if heading not in headings:
            headings.add(heading)
            yield f"\n## {heading}\n\n"
        if (room := room - len(text)) < 0:
            yield f"- And {counted(len(entries) - position, 'more case')}, in the HTML report.\n"
            return
        yield text


def _case(overview: Overview, entry: CaseSummary) -> str:
    case = overview.record(entry)
    reasons, remarks = reasons_for(case), remarks_on(case)
    names = " ".join(_code(name) for name in (entry.planned.sample_id, overview.qualifier(entry)) if name)
    lines = [f"- **{entry.verdict}** {names} {words(entry.failure_class or '')}".rstrip()]
    for reason in reasons[:_REASONS_A_CASE]:
        lines.append(f"  - {_code(str(reason))}" + (f" {_code(reason.quote)}" if reason.source == "workaround" else ""))
    if more := len(reasons[_REASONS_A_CASE:]):
        lines.append(f"  - And {counted(more, 'more reason')}.")
    for remark in remarks[:_REASONS_A_CASE]:
        evidence = remark.evidence if isinstance(remark, QuestionView) else ()
        lines.append("  - " + " ".join(map(_code, [str(remark), *evidence])))
    if more := len(remarks[_REASONS_A_CASE:]):
        lines.append(f"  - And {more:,} more.")
    return "\n".join(lines) + "\n"


def _table(table: Table) -> str:
    header, *rows = table
    cells = [header, ["---", *["--:"] * (len(header) - 1)]]
    cells += [[_code(name).replace("|", "\\|"), *figures] for name, *figures in rows]
    return "\n" + "".join(f"| {' | '.join(row)} |\n" for row in cells)


def _code(text: str) -> str:
    text = one_line(text) or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}"
