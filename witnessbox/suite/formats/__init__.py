"""Harbor and Terminal-Bench task folders, read as suites."""

import os
from collections.abc import Sequence
from pathlib import Path

from witnessbox.core.errors import ConfigError, refusal
from witnessbox.core.text import storable
from witnessbox.suite.entries import Entry, SuiteContents
from witnessbox.suite.project import Project
from witnessbox.suite.samples import Sample


def find_tasks(path: Path) -> list[Path]:
    """The task that the path names, or those directly under it. Empty if there are none."""
    if path.name in ("task.toml", "task.yaml") and _is_task(path.parent):
        return [path.parent]
    if not os.path.isdir(path):
        return []
    return [path] if _is_task(path) else sorted(child for child in path.iterdir() if _is_task(child))


def _is_task(folder: Path) -> bool:
    return _has(folder, "task.toml") or _has(folder, "instruction.md", "tests/test.sh") or _is_terminal_bench(folder)


def _is_terminal_bench(folder: Path) -> bool:
    return _has(folder, "task.yaml", "run-tests.sh") and not _has(folder, "task.toml")


def _has(folder: Path, *names: str) -> bool:
    return all(os.path.lexists(folder / name) for name in names)


def read_tasks(folders: Sequence[Path], project: Project) -> tuple[SuiteContents, list[str]]:
    """The tasks, and warnings. One that is refused stays in the suite, unrunnable, so that the rest can be chosen."""
    from witnessbox.suite.formats.harbor import read_harbor_task
    from witnessbox.suite.formats.task import Task
    from witnessbox.suite.formats.terminal_bench import read_terminal_bench_task

    entries, warnings = {}, []
    for folder in folders:
        task = Task(storable(Path(os.path.abspath(folder)).name), folder, project)
        read = read_terminal_bench_task if _is_terminal_bench(folder) else read_harbor_task
        try:
            entries[task.name] = read(task)
        except ConfigError as error:
            task.refusals.append(str(error))
        if task.refusals:
            written = {"sample_id": task.name, "prompt": "This task was refused."}
            entries[task.name] = Entry(
                Sample.model_validate(written),
                written,
                obstacles=list(dict.fromkeys(task.refusals)),
                is_refused_task=True,
            )
        warnings += task.warnings
    if all(entry.obstacles for entry in entries.values()):
        raise refusal([reason for entry in entries.values() for reason in entry.obstacles])
    return SuiteContents(entries), warnings
