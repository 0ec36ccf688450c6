"""Turns a stored run into something that a person or another tool reads."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tracer.errors import ConfigError

if TYPE_CHECKING:
    from witnessbox.runs import Run

# Each is a module here with a write(run, out).
FORMATS = ("html",)


def write_report(run: "Run", format: str, out: Path) -> None:
    if format not in FORMATS:
        raise ConfigError(f"There is no report format {format!r}. Choose one of: {', '.join(FORMATS)}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    import_module(f"{__name__}.{format}").write(run, out)
