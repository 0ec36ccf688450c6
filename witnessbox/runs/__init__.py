"""Run folders: making them, by running or by grading, and reading them."""

from witnessbox.runs.store import Run, open_run

__all__ = ["Run", "open_run"]
