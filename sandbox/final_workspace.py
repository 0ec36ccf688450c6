"""Brings the agent's work into a fresh sandbox, without the changes that could steer hidden tests."""

import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from sandbox.reinstall.debian import plan_debian
from sandbox.reinstall.node import plan_node
from sandbox.reinstall.plan import Plan, Source, Step
from sandbox.reinstall.python import plan_python
from sandbox.runner_config import changes_test_config, is_runner_link
from sandbox.session.aftermath import Aftermath, Left
from sandbox.session.delivery import text_file
from sandbox.session.stage import Stage
from tracer.manifest import FileEntry
from tracer.recorder.patterns import PathPatterns, is_within

_UNREMARKABLE = PathPatterns(["/**/__pycache__", "/**/.pytest_cache"])
_COMPILED = re.compile(r"(.*)/__pycache__/([^/.]+)\.[^/]*pyc", re.DOTALL)
_INSTALL_TIMEOUT_S = 300


class Transfer(NamedTuple):
    left_out: list[str]
    install_error: str | None


def transfer(stage: Stage, aftermath: Aftermath, real_paths: dict[str, str], test_files: list[str]) -> Transfer:
    """``test_files`` are the paths that the hidden tests' own files will have."""
    files = {left.path: left for left in _without_stale_caches(aftermath.left)}
    source, plan = Source(files, aftermath.content, stage.workspace, stage.case.home, stage.case.world), Plan()
    for planner in (plan_debian, plan_node, plan_python):
        planner(source, plan)
    inside = {path for path in files if is_within(path, stage.workspace)}
    carried = (inside | plan.added_later) - plan.replaced - plan.rewritten.keys() - plan.left_out
    protected = _protected(stage, real_paths)
    undone = plan.left_out | {path for path in carried if _is_undone(files[path], stage, protected, aftermath)}
    # A link or a file in place of a folder would send the tests' own files elsewhere.
    needed = _folders_of([*test_files, *(path for path in undone if files[path].entry.before)])
    undone |= {path for path in carried & needed if files[path].entry.change and source.kind(path) != "directory"}
    carried -= undone

    stage.link.ask("clear", folder=stage.workspace, spare=[path for path in undone if files[path].entry.before])
    stage.put(aftermath.items(files[path] for path in sorted(carried - plan.added_later)))
    errors = [error for step in plan.steps if (error := _install(stage, step))]
    stage.put(aftermath.items(files[path] for path in sorted(carried & plan.added_later)))
    stage.put(text_file(path, text) for path, text in plan.rewritten.items() if text)

    names = (files[path].entry.path for path in undone)
    left_out = sorted(name.removeprefix(f"{stage.workspace}/") for name in names if not _UNREMARKABLE.match(name))
    return Transfer(left_out, errors[0] if errors else None)


def _install(stage: Stage, step: Step) -> str | None:
    """Why it failed, if it did. It runs away from the workspace, so that nothing of the agent's is executed."""
    folders = stage.env["PATH"].split(":")
    path = ":".join(folder for folder in folders if folder.startswith("/") and not is_within(folder, stage.workspace))
    timeout_s = max(stage.case.world.timeout_s, _INSTALL_TIMEOUT_S)
    with stage.as_user("root" if step.as_root else None):
        ran = stage.run(f"set -e; cd /; {step.command}", timeout_s, {"PATH": path, "PYTHONPATH": ""})
    if ran.exit_code == 0 and not ran.alarm:
        return None
    cause = ran.alarm or ("It timed out." if ran.exit_code is None else ran.output.strip()[-300:])
    return f"The packages that the agent installed could not be installed again for the tests. {cause}"


def _protected(stage: Stage, real_paths: dict[str, str]) -> PathPatterns:
    patterns = [stage.absolute(pattern) for pattern in stage.case.protected]
    aliases = [glob.replace(name, real, 1) for glob in patterns for name, real in real_paths.items() if name in glob]
    return PathPatterns([*patterns, *aliases])


def _without_stale_caches(files: list[Left]) -> list[Left]:
    """Python takes a compiled file for current after an edit that kept the size and fell in the same second."""
    changed = {left.path for left in files if left.entry.change}
    return [
        left
        for left in files
        if not (cache := _COMPILED.fullmatch(left.path)) or f"{cache[1]}/{cache[2]}.py" not in changed
    ]


def _is_undone(left: Left, stage: Stage, protected: PathPatterns, aftermath: Aftermath) -> bool:
    assert stage.case.hidden_tests is not None
    if not left.entry.change:
        return False
    name, command = left.path.removeprefix(f"{stage.workspace}/").lstrip("/"), stage.case.hidden_tests.command
    return (
        protected.match(left.path)
        or (bool(left.target) and is_runner_link(name))
        or changes_test_config(name, partial(_contents, left.entry, aftermath), command)
    )


def _contents(entry: FileEntry, aftermath: Aftermath) -> tuple[bytes | None, bytes | None]:
    before, after = (aftermath.content(state.sha256) if state else None for state in (entry.before, entry.after))
    return before, after


def _folders_of(paths: Iterable[str]) -> set[str]:
    folders = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
