"""``witnessbox show``"""

from pathlib import Path
from typing import Annotated

import typer

from tracer.errors import ConfigError


def show(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder that --out named.")],
    case: Annotated[
        str | None, typer.Argument(metavar="CASE", help="A sample id, a folder name under cases/, or a case id.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Include a case's routine events and long texts.")] = False,
) -> None:
    """Show a run, or the story of one case."""
    from difflib import get_close_matches

    from rich.console import Console

    from witnessbox.reports.limits import BRIEF, EVERYTHING
    from witnessbox.reports.overview import Overview
    from witnessbox.reports.terminal import print_summary
    from witnessbox.reports.terminal_case import print_case
    from witnessbox.runs import open_run

    opened, console = open_run(run), Console()
    if case is None:
        print_summary(opened, console, full=True)
        return
    overview = Overview(opened)
    entries = [entry for entry in overview.entries if entry.planned.sample_id == case]
    entries = entries or [entry for entry in overview.entries if case in (entry.planned.name, entry.planned.case_id)]
    if not entries:
        near = get_close_matches(case, {entry.planned.sample_id for entry in overview.entries}, 1)
        advice = f"Did you mean {near[0]}?" if near else f"`witnessbox show {run}` lists them."
        raise ConfigError(f"{run} has no finished case {case}. {advice}")
    for entry in entries:
        if entry is not entries[0]:
            console.line(2)
        print_case(overview, entry, console, EVERYTHING if everything else BRIEF)
