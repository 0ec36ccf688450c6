"""``witnessbox compare``"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from witnessbox.cli.status import FAILED, PASSED, UNDECIDED


def compare(
    first: Annotated[Path, typer.Argument(metavar="BEFORE", help="The run to compare against.")],
    second: Annotated[Path, typer.Argument(metavar="AFTER", help="The newer run. It may be the same one.")],
    before: Annotated[str | None, typer.Option(metavar="PROVIDER", help="Use only this agent:model of BEFORE.")] = None,
    after: Annotated[str | None, typer.Option(metavar="PROVIDER", help="Use only this agent:model of AFTER.")] = None,
    fail_on: Annotated[
        Literal["any", "significant", "never"],
        typer.Option(help="Exit 1 if any sample fails more often, or only if the pass rate falls significantly."),
    ] = "any",
    as_json: Annotated[bool, typer.Option("--json", help="Print the comparison as JSON.")] = False,
) -> None:
    """Compare two runs sample by sample, with a paired test."""
    import json
    from dataclasses import asdict

    from rich.console import Console

    from witnessbox.reports import comparison
    from witnessbox.reports.overview import Overview
    from witnessbox.reports.terminal_comparison import print_comparison
    from witnessbox.runs import open_run

    compared = comparison.compare(Overview(open_run(first)), Overview(open_run(second)), (before, after))
    outcome = compared.outcome(fail_on)
    if as_json:
        print(json.dumps({"format": "witnessbox.comparison/v1", "outcome": outcome, **asdict(compared)}, indent=2))
    else:
        print_comparison(compared, fail_on, Console())
    raise typer.Exit({"pass": PASSED, "fail": FAILED, "undecided": UNDECIDED}[outcome])
