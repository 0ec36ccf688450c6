"""``witnessbox check``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.run_options import Skip
from witnessbox.display import printable


def check(
    suite: Annotated[
        str | None,
        typer.Argument(metavar="SUITE", help="A file, a folder or pack:NAME. Default: eval-samples.yaml or .json."),
    ] = None,
    skill: Annotated[Path | None, typer.Option(metavar="DIR", help="Find the samples in this skill's .omk.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Report on these samples: an id or a glob. May repeat.")
    ] = None,
    skip: Skip = None,
    list_ids: Annotated[bool, typer.Option("--list", help="Print only the samples' ids, one to a line.")] = False,
) -> None:
    """Validate a suite. Nothing is run or fetched."""
    from witnessbox.suite import load_suite
    from witnessbox.suite.review import review_suite

    loaded = load_suite(suite, skill=skill)
    samples = loaded.select(only, skip)
    if list_ids:
        print("\n".join(printable(sample.sample_id).replace("\n", "\\n") for sample in samples))
        return
    review = review_suite(loaded, samples)
    for warning in review.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    print(printable("\n".join(review.summary)))
