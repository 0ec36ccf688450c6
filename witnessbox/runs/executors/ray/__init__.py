"""Runs cases on a Ray cluster. Grading stays on the machine that holds the run folder."""

from witnessbox.runs.executors.ray.connection import open_cluster

__all__ = ["open_cluster"]
