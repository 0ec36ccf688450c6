"""Run coding agents in a recorded sandbox and grade what they did. See docs/api.md."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.result import CaseRecord, EvaluationResult
    from tracer import events
    from witnessbox.api import Unfinished, grade, grade_transcripts, run
    from witnessbox.core.errors import ConfigError
    from witnessbox.runs import Run, open_run
    from witnessbox.suite import Suite, load_suite

__all__ = [
    "CaseRecord",
    "ConfigError",
    "EvaluationResult",
    "Run",
    "Suite",
    "Unfinished",
    "events",
    "grade",
    "grade_transcripts",
    "load_suite",
    "open_run",
    "run",
]

# Every command imports this package, so each name is loaded on first use.
_HOMES = {
    "CaseRecord": "grader.result",
    "ConfigError": "witnessbox.core.errors",
    "EvaluationResult": "grader.result",
    "Run": "witnessbox.runs",
    "Suite": "witnessbox.suite",
    "Unfinished": "witnessbox.api",
    "grade": "witnessbox.api",
    "grade_transcripts": "witnessbox.api",
    "load_suite": "witnessbox.suite",
    "open_run": "witnessbox.runs",
    "run": "witnessbox.api",
}

if not TYPE_CHECKING:  # hidden from type checkers, which would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name == "events":
            return import_module("tracer.events")
        if name in _HOMES:
            return getattr(import_module(_HOMES[name]), name)
        raise AttributeError(f"module 'witnessbox' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _refuse_namesakes() -> None:
    """Python gives a name to one module only, so a user's own ``grader.py`` and our ``grader`` cannot both be had."""
    root = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    for name in ("grader", "sandbox", "tracer"):
        spec = find_spec(name)
        if spec and spec.origin and os.path.realpath(spec.origin) != os.path.join(root, name, "__init__.py"):
            theirs = spec.origin.removesuffix(f"{os.sep}__init__.py")
            raise ImportError(f"{theirs} hides witnessbox's own package `{name}`. Rename it, for example to my_{name}.")


# While Python looks for the module after -m, this is the first argument. __main__ then deals with the current folder.
if sys.argv[:1] != ["-m"]:
    _refuse_namesakes()
