"""``witnessbox report``"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tracer.errors import ConfigError


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder that --out named.")],
    format: Annotated[str, typer.Option(metavar="NAME", help="html, junit, sarif, atif or markdown.")] = "html",
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The file, or for atif the folder. Default: standard output.")
    ] = None,
) -> None:
    """Write a run as a page, or in another tool's format."""
    from witnessbox.display import printable
    from witnessbox.reports import render_report, write_report
    from witnessbox.runs import open_run

    opened = open_run(run)
    if out is None or str(out) == "-":
        if format == "html" and sys.stdout.isatty():
            raise ConfigError("A page is no use in a terminal. Name a file with --out, or try `witnessbox show`.")
        sys.stdout.buffer.writelines(piece.encode() for piece in render_report(opened, format))
        return
    try:
        write_report(opened, format, out)
    except OSError as error:
        wanted = "folder" if format == "atif" else "file"
        raise ConfigError(f"{out}: {error.strerror}. Give --out a {wanted} that you can write to.") from error
    print(f"Wrote {printable(str(out))}", file=sys.stderr)
