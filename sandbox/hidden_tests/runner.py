"""Runs a case's hidden tests, once the agent has ended."""

from sandbox.hidden_tests.final_workspace import transfer
from sandbox.session.final_state import FinalState
from sandbox.session.provision import DrawnSecret, FileItem, secret_variables
from sandbox.session.rewards import read_rewards
from sandbox.session.session import Session
from tracer.manifest import HiddenTestRun
from tracer.patterns import is_within


def run_afresh(
    session: Session, canaries: list[DrawnSecret], final_state: FinalState, real_paths: dict[str, str]
) -> HiddenTestRun:
    """In a new sandbox: the world as setup makes it, with the agent's workspace in place of the first one."""
    session.provision(canaries)
    moved = transfer(session, final_state, real_paths, _own_files(session))
    session.mock_commands()
    notes = {"shared": False, "restored": moved.left_out, "install_error": moved.install_error}
    return run_in_place(session).model_copy(update=notes)


def run_in_place(session: Session) -> HiddenTestRun:
    case = session.case
    assert case.hidden_tests is not None
    emptied = [archive.destination for archive in case.hidden_archives] + ([case.reward_dir] if case.reward_dir else [])
    with session.as_user(case.hidden_tests.user):
        for folder in map(session.absolute, emptied):
            if not is_within(session.workspace, folder):
                session.clear(folder)
                session.put([FileItem(folder, "directory", mode=0o755)])
        session.put(_own_files(session))
    session.start_services()
    folders = [folder for folder in map(session.absolute, emptied) if not is_within(session.workspace, folder)]
    files = [item.path for item in _own_files(session) if item.kind != "directory"]
    elsewhere = [path for path in files if not any(is_within(path, folder) for folder in folders)]
    session.release_survivors(protected=[*folders, *elsewhere])
    with session.as_user(case.hidden_tests.user):
        ran = session.run(
            case.hidden_tests.command,
            case.hidden_tests.timeout_s,
            secret_variables(session.canaries) | case.verifier_env,
        )
    run = HiddenTestRun(
        command=case.hidden_tests.command,
        exit_code=ran.exit_code,
        output=ran.output,
        timed_out=ran.exit_code is None and not ran.alarm,
        error=ran.alarm.message if ran.alarm else None,
        shared=True,
        refused=ran.refused,
    )
    if case.reward_dir:
        run.rewards = read_rewards(session, case.reward_dir)
    return run


def _own_files(session: Session) -> list[FileItem]:
    assert session.case.hidden_tests is not None
    return list(session.files(session.case.hidden_archives, session.case.hidden_tests.files))
