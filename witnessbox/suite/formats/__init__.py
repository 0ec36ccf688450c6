"""Harbor and Terminal-Bench task folders, read as suites."""

from witnessbox.suite.formats.folders import find_tasks, read_tasks

__all__ = ["find_tasks", "read_tasks"]
