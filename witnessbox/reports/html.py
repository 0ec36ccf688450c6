"""The HTML report."""

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from tracer.files import write_atomically
from witnessbox.display import printable

if TYPE_CHECKING:
    from witnessbox.runs import Run


def write(run: "Run", out: Path) -> None:
    rows = (f"<li>{escape(printable(case.metadata.sample_id))}: {case.metadata.verdict}" for case in run.cases())
    write_atomically(out, f"<!doctype html><meta charset=utf-8><title>witnessbox</title><ul>{''.join(rows)}</ul>")
