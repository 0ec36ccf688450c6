"""``witnessbox doctor``"""

from typing import Annotated

import typer

from witnessbox.cli.run_options import BackendName
from witnessbox.cli.status import FAILED, PASSED


def doctor(
    backend: BackendName = None,
    image: Annotated[str | None, typer.Option("--image", metavar="IMAGE", help="Probe in this image.")] = None,
) -> None:
    """Prove each sensor here with a live probe, and say how to fix what fails."""
    from witnessbox.display import printable
    from witnessbox.doctor import examine

    healthy = True
    for check in examine(backend, image, notify=lambda message: typer.echo(printable(message), err=True)):
        mark = typer.style("ok  ", fg="green") if check.problem is None else typer.style("FAIL", fg="red", bold=True)
        typer.echo(f"{mark}  {check.name:<10} {printable(check.claim)}")
        if check.problem is not None:
            healthy = False
            for line in check.problem.splitlines():
                typer.echo(f"{'':17}{printable(line)}")
    typer.echo("Runs here reach environment grade." if healthy else "Runs here cannot reach environment grade yet.")
    raise typer.Exit(PASSED if healthy else FAILED)
