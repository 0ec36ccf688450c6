"""Harbor and Terminal-Bench task folders, read as suites."""

from witnessbox.suite.tasks.folders import find_tasks, read_tasks

__all__ = ["find_tasks", "read_tasks"]
