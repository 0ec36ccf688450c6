"""``witnessbox init``."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from tracer.errors import ConfigError
from witnessbox.display import printable

_SUITE, _SCRIPT = "eval-samples.yaml", "script.yaml"


def init(folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path()) -> None:
    """Write a commented starter suite, and a script that runs it with no API key."""
    # A JSON file of the suite's name would make discovery ambiguous.
    for name in (_SUITE, _SCRIPT, "eval-samples.json"):
        if os.path.lexists(folder / name):
            raise ConfigError(f"{folder / name} already exists, so nothing was written. Name another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (_SUITE, _SCRIPT):
            with (folder / name).open("xb") as file:
                file.write((Path(__file__).parent.parent / "suite" / "starter" / name).read_bytes())
    except OSError as error:
        raise ConfigError(
            f"{error.filename or folder}: {error.strerror}. Name a folder that you can write to."
        ) from None

    suite, script = str(folder / _SUITE), str(folder / _SCRIPT)
    scripted = ["--agent", "builtin", "--model", f"script:{script}", "--out", str(folder / "runs/first")]
    real = ["--agent", "claude-code", "--model", "anthropic/MODEL", "--out", str(folder / "runs/second")]
    lines = [
        f"Wrote {suite} and {script}. Run them with the scripted model:",
        "  " + shlex.join(["witnessbox", "run", suite, *scripted]),
        "Then with a real agent, once ANTHROPIC_API_KEY is set:",
        "  " + shlex.join(["witnessbox", "run", suite, *real]),
    ]
    print(printable("\n".join(lines)))
