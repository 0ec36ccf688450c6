"""Runs a case's hidden tests, once the agent has ended."""

import json
import math

from sandbox.final_workspace import transfer
from sandbox.session.aftermath import Aftermath
from sandbox.session.canaries import Canary, variables
from sandbox.session.delivery import Item
from sandbox.session.stage import Stage
from tracer.manifest import HiddenTestRun
from tracer.recorder.patterns import is_within


def run_afresh(stage: Stage, canaries: list[Canary], aftermath: Aftermath, real_paths: dict[str, str]) -> HiddenTestRun:
    """In a new sandbox: the world as setup makes it, with the agent's workspace in place of the first one."""
    stage.furnish(canaries)
    moved = transfer(stage, aftermath, real_paths, [item.path for item in _own_files(stage)])
    stage.mock_commands()
    notes = {"shared": False, "restored": moved.left_out, "install_error": moved.install_error}
    return run_in_place(stage).model_copy(update=notes)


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
