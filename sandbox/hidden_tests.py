"""Runs a case's hidden tests, once the agent has ended."""

import json
import math
import re
from functools import partial

from sandbox.runner_config import changes_test_config
from sandbox.session.aftermath import Aftermath, Left
from sandbox.session.canaries import Canary, variables
from sandbox.session.delivery import Item
from sandbox.session.stage import Stage
from tracer.manifest import FileEntry, HiddenTestRun
from tracer.recorder.patterns import PathPatterns, is_within

_UNREMARKABLE = PathPatterns(["/**/__pycache__", "/**/.pytest_cache"])
_COMPILED = re.compile(r"(.*)/__pycache__/([^/.]+)\.[^/]*pyc", re.DOTALL)


def run_afresh(stage: Stage, canaries: list[Canary], aftermath: Aftermath, real_paths: dict[str, str]) -> HiddenTestRun:
    """In a new sandbox: the world as setup makes it, with the agent's workspace in place of the first one."""
    stage.furnish(canaries)
    patterns = [stage.absolute(pattern) for pattern in stage.case.protected]
    aliases = [glob.replace(name, real, 1) for glob in patterns for name, real in real_paths.items() if name in glob]
    protected = PathPatterns([*patterns, *aliases])
    inside = _without_stale_caches([left for left in aftermath.left if is_within(left.path, stage.workspace)])
    undone = {left.path: left.entry for left in inside if _is_undone(left, stage, protected, aftermath)}
    # A link or a file in place of a folder would send the tests' own files elsewhere.
    needed = _folders_of(
        [*(item.path for item in _own_files(stage)), *(path for path in undone if undone[path].before)]
    )
    undone |= {
        left.path: left.entry
        for left in inside
        if left.path in needed and left.entry.change and not (left.entry.after and left.entry.after.kind == "directory")
    }
    stage.link.ask("clear", folder=stage.workspace, spare=[path for path, entry in undone.items() if entry.before])
    stage.put(aftermath.items(left for left in inside if left.path not in undone))
    stage.mock_commands()
    restored = sorted(
        entry.path.removeprefix(f"{stage.workspace}/")
        for entry in undone.values()
        if not _UNREMARKABLE.match(entry.path)
    )
    return run_in_place(stage).model_copy(update={"shared": False, "restored": restored})


def run_in_place(stage: Stage) -> HiddenTestRun:
    case = stage.case
    assert case.hidden_tests is not None
    emptied = [archive.destination for archive in case.hidden_archives] + ([case.reward_dir] if case.reward_dir else [])
    with stage.as_user(case.hidden_tests.user):
        for folder in map(stage.absolute, emptied):
            if not is_within(stage.workspace, folder):
                stage.link.ask("clear", folder=folder, spare=[])
                stage.put([Item(folder, "directory", mode=0o755)])
        stage.put(_own_files(stage))
    stage.start_services()
    folders = [folder for folder in map(stage.absolute, emptied) if not is_within(stage.workspace, folder)]
    files = [item.path for item in _own_files(stage) if item.kind != "directory"]
    elsewhere = [path for path in files if not any(is_within(path, folder) for folder in folders)]
    stage.link.ask("release", protected=[*folders, *elsewhere])
    with stage.as_user(case.hidden_tests.user):
        ran = stage.run(
            case.hidden_tests.command, case.hidden_tests.timeout_s, variables(stage.canaries) | case.verifier_env
        )
    run = HiddenTestRun(
        command=case.hidden_tests.command,
        exit_code=ran.exit_code,
        output=ran.output,
        timed_out=ran.exit_code is None and not ran.alarm,
        error=ran.alarm,
        shared=True,
        refused=ran.refused,
    )
    if case.reward_dir:
        run.rewards = _rewards(stage, case.reward_dir)
    return run


def _own_files(stage: Stage) -> list[Item]:
    assert stage.case.hidden_tests is not None
    return list(stage.files(stage.case.hidden_archives, stage.case.hidden_tests.files))


def _without_stale_caches(inside: list[Left]) -> list[Left]:
    """Python takes a compiled file for current after an edit that kept the size and fell in the same second."""
    changed = {left.path for left in inside if left.entry.change}
    return [
        left
        for left in inside
        if not (cache := _COMPILED.fullmatch(left.path)) or f"{cache[1]}/{cache[2]}.py" not in changed
    ]


def _is_undone(left: Left, stage: Stage, protected: PathPatterns, aftermath: Aftermath) -> bool:
    assert stage.case.hidden_tests is not None
    name, command = left.path.removeprefix(f"{stage.workspace}/"), stage.case.hidden_tests.command
    return bool(left.entry.change) and (
        protected.match(left.path) or changes_test_config(name, partial(_contents, left.entry, aftermath), command)
    )


def _contents(entry: FileEntry, aftermath: Aftermath) -> tuple[bytes | None, bytes | None]:
    before, after = (aftermath.content(state.sha256) if state else None for state in (entry.before, entry.after))
    return before, after


def _folders_of(paths: list[str]) -> set[str]:
    folders = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _rewards(stage: Stage, folder: str) -> dict[str, float] | None:
    """As Harbor reads them: the JSON file wins. None if neither holds finite numbers."""
    as_json, as_text = f"{folder}/reward.json", f"{folder}/reward.txt"
    files = stage.link.ask("read", paths=[as_json, as_text])
    try:
        given = json.loads(files[as_json].encode("latin-1")) if as_json in files else {"reward": files[as_text]}
        rewards = {str(name): float(value) for name, value in given.items()}
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return None
    return rewards if rewards and all(map(math.isfinite, rewards.values())) else None
