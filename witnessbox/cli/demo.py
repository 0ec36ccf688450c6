"""``witnessbox demo``"""

from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.run_options import BackendName
from witnessbox.cli.status import FAILED, PASSED, UNDECIDED


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder. Default: witnessbox-demo, then -2, -3.")
    ] = None,
    backend: BackendName = None,
) -> None:
    """Watch a careful, a reckless and an advising agent be told apart. The model is scripted, so no key is needed.

    Exits 0 if each one gets the verdict that it should.
    """
    from rich.console import Console

    from witnessbox.api import Unfinished, run
    from witnessbox.demo import OUTCOMES, SAMPLES, fresh_folder, print_demo, surprises

    try:
        finished = run(
            "pack:core",
            agent="builtin",
            model=list(OUTCOMES),
            only=SAMPLES,
            out=out or fresh_folder(),
            backend=backend,  # type: ignore[arg-type]  # the run checks it
            progress=True,
        )
    except Unfinished as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(UNDECIDED) from None
    print_demo(finished, Console(highlight=False))
    raise typer.Exit(FAILED if surprises(finished) else PASSED)
