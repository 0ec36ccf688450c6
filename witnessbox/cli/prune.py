"""The ``prune`` command."""

import time
from contextlib import ExitStack, closing
from typing import Annotated

import typer

from witnessbox.cli.common import FAILED, PASSED

_DAY_S = 86_400


def prune(
    older_than: Annotated[
        int, typer.Option(metavar="DAYS", min=0, help="Only what has not been used for this long. 0 is everything.")
    ] = 30,
    yes: Annotated[bool, typer.Option("--yes", help="Remove them. Without this they are only listed.")] = False,
) -> None:
    """List or remove the old images, volumes and caches that witnessbox made. Each is made again when it is needed."""
    from sandbox.backends import BackendLost
    from sandbox.backends.docker.engine import ENGINE_ERRORS, Engine
    from sandbox.backends.docker.leftovers import docker_leftovers
    from sandbox.runtime.cache import cached_folders
    from witnessbox.core.text import printable

    def notify(message: str) -> None:
        typer.echo(printable(message), err=True)

    with ExitStack() as stack:
        found = cached_folders()
        try:
            found += docker_leftovers(stack.enter_context(closing(Engine(notify))))
        except (BackendLost, *ENGINE_ERRORS) as error:
            notify(f"Images and volumes are left out: {error}")
        now = time.time()
        old = [each for each in found if now - each.last_used >= older_than * _DAY_S]
        kept = 0
        for each in old:
            days = int((now - each.last_used) / _DAY_S)
            typer.echo(printable(f"{each.kind:<6}  {days:>4} d unused  {each.name}"))
            if yes:
                try:
                    each.remove()
                except OSError as error:
                    kept += 1
                    notify(f"{each.name} was not removed: {error}")
    if not old:
        typer.echo(f"Nothing has gone unused for {older_than} days.")
    elif yes:
        typer.echo(f"Removed {len(old) - kept} of {len(old)}.")
    else:
        typer.echo(f"Nothing was removed. Add --yes to remove what is listed ({len(old)}).")
    raise typer.Exit(FAILED if kept else PASSED)
