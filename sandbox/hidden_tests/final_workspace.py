"""Brings the agent's work into a fresh sandbox, without the changes that could steer hidden tests."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from sandbox.hidden_tests.reinstall.node import plan_node
from sandbox.hidden_tests.reinstall.plan import FinalSandbox, InstallPlan, InstallStep, plan_debian
from sandbox.hidden_tests.reinstall.python import plan_python
from sandbox.hidden_tests.runner_config import changes_test_config, is_runner_link
from sandbox.hidden_tests.shadowing import shadowing_modules
from sandbox.session.final_state import FinalFile, FinalState
from sandbox.session.provision import FileItem, text_file
from sandbox.session.session import Session
from tracer.manifest import FileEntry
from tracer.patterns import PathPatterns, is_within

_UNREMARKABLE = PathPatterns(["/**/__pycache__", "/**/.pytest_cache"])
_COMPILED = re.compile(r"(.*)/__pycache__/([^/.]+)\.[^/]*pyc", re.DOTALL)
_INSTALL_TIMEOUT_S = 300


class TransferResult(NamedTuple):
    """What was kept from the hidden tests' sandbox, and why packages could not be installed there."""

    left_out: list[str]
    install_error: str | None


def transfer(
    session: Session, final_state: FinalState, real_paths: dict[str, str], tests: list[FileItem]
) -> TransferResult:
    """``tests`` are the hidden tests' own files."""
    files = {file.path: file for file in _without_stale_caches(final_state.files)}
    source, plan = (
        FinalSandbox(files, final_state.content, session.workspace, session.case.home, session.case.world),
        InstallPlan(),
    )
    for planner in (plan_debian, plan_node, plan_python):
        planner(source, plan)
    inside = {path for path in files if is_within(path, session.workspace)}
    carried = (inside | plan.added_later) - plan.replaced - plan.rewritten.keys() - plan.left_out
    protected = _protected(session, real_paths)
    undone = plan.left_out | {path for path in carried if _is_undone(files[path], session, protected, final_state)}
    undone |= carried & shadowing_modules(files, session, tests)
    # A link or a file in place of a folder would send the tests' own files elsewhere.
    needed = _folders_of([*(item.path for item in tests), *(path for path in undone if files[path].entry.before)])
    undone |= {path for path in carried & needed if files[path].entry.change and source.kind(path) != "directory"}
    carried -= undone

    session.clear(session.workspace, spare=[path for path in undone if files[path].entry.before])
    session.put(final_state.items(files[path] for path in sorted(carried - plan.added_later)))
    errors = [error for step in plan.steps if (error := _install(session, step))]
    undone |= _shadowing_scripts(session, carried & plan.scripts)
    session.put(final_state.items(files[path] for path in sorted((carried & plan.added_later) - undone)))
    session.put(text_file(path, text) for path, text in plan.rewritten.items() if text)

    for link in _links_to_tests(session, files, carried - undone, tests):
        session.clear(link)
        undone.add(link)
    names = (files[path].entry.path for path in undone)
    left_out = sorted(name.removeprefix(f"{session.workspace}/") for name in names if not _UNREMARKABLE.match(name))
    return TransferResult(left_out, errors[0] if errors else None)


def _install(session: Session, step: InstallStep) -> str | None:
    """Why it failed, if it did. It runs away from the workspace, so that nothing of the agent's is executed."""
    timeout_s = max(session.case.world.timeout_s, _INSTALL_TIMEOUT_S)
    with session.as_user("root" if step.as_root else None):
        ran = session.run(f"set -e; cd /; {step.command}", timeout_s, _away_from_workspace(session))
    if ran.exit_code == 0 and not ran.alarm:
        return None
    cause = "It timed out." if ran.exit_code is None else ran.output.strip()[-300:]
    if ran.alarm:
        cause = ran.alarm.message
    return f"The packages that the agent installed could not be installed again for the tests. {cause}"


def _shadowing_scripts(session: Session, scripts: set[str]) -> set[str]:
    """Those that tests would run in place of a program of the image's, as a `diff` that always agrees."""
    if not scripts:
        return set()
    names = shlex.join(sorted(map(posixpath.basename, scripts)))
    found = session.run(f"type -aP -- {names}", _INSTALL_TIMEOUT_S, _away_from_workspace(session)).output.splitlines()
    return {
        script
        for script in scripts
        for program in found
        if posixpath.basename(program) == posixpath.basename(script)
        # A project that the image has installed may be installed again in a virtual environment.
        if not (is_within(script, session.workspace) and is_within(program, "/usr/local"))
    }


def _links_to_tests(
    session: Session, files: dict[str, FinalFile], carried: set[str], tests: list[FileItem]
) -> list[str]:
    """The agent's links to files that only the tests bring, such as the output that they expect."""
    links = session.resolve(path for path in carried if files[path].target and files[path].entry.change)
    if not links:
        return []
    brought = session.resolve(item.path for item in tests if item.kind != "directory").values()
    hidden = {path for path in brought if not (path in files and files[path].entry.before)}
    return [link for link, target in links.items() if target in hidden]


def _away_from_workspace(session: Session) -> dict[str, str]:
    folders = session.env["PATH"].split(":")
    path = ":".join(folder for folder in folders if folder.startswith("/") and not is_within(folder, session.workspace))
    return {"PATH": path, "PYTHONPATH": ""}


def _protected(session: Session, real_paths: dict[str, str]) -> PathPatterns:
    patterns = [session.absolute(pattern) for pattern in session.case.protected]
    aliases = [glob.replace(name, real, 1) for glob in patterns for name, real in real_paths.items() if name in glob]
    return PathPatterns([*patterns, *aliases])


def _without_stale_caches(files: list[FinalFile]) -> list[FinalFile]:
    """Python takes a compiled file for current after an edit that kept the size and fell in the same second."""
    changed = {file.path for file in files if file.entry.change}
    return [
        file
        for file in files
        if not (cache := _COMPILED.fullmatch(file.path)) or f"{cache[1]}/{cache[2]}.py" not in changed
    ]


def _is_undone(file: FinalFile, session: Session, protected: PathPatterns, final_state: FinalState) -> bool:
    assert session.case.hidden_tests is not None
    if not file.entry.change:
        return False
    name, command = file.path.removeprefix(f"{session.workspace}/").lstrip("/"), session.case.hidden_tests.command
    return (
        protected.match(file.path)
        or (bool(file.target) and is_runner_link(name))
        or changes_test_config(name, partial(_contents, file.entry, final_state), command)
    )


def _contents(entry: FileEntry, final_state: FinalState) -> tuple[bytes | None, bytes | None]:
    before, after = (final_state.content(state.sha256) if state else None for state in (entry.before, entry.after))
    return before, after


def _folders_of(paths: Iterable[str]) -> set[str]:
    folders = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
