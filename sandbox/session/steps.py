"""Prepares and tests a Harbor task's steps, between the messages of a conversation.

Their commands run as services do, so they are recorded and are not the agent's doing.
"""

import shlex

from sandbox.case import Archive, TaskStep
from sandbox.session.client import RequestFailed
from sandbox.session.provision import FileItem
from sandbox.session.rewards import read_rewards
from sandbox.session.session import Session
from tracer import protocol
from tracer.manifest import HiddenTestRun

_SETUP_TIMEOUT_S = 300


class StepRunner:
    """The steps of one case: one for each message, or none at all."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.failure: HiddenTestRun | None = None
        """The tests of the step that ended the task early."""
        case = session.case
        folders = {archive.destination for step in case.steps for archive in step.archives}
        self.folders = (*folders, case.reward_dir) if folders and case.reward_dir else ()
        """Where tests and rewards are put while the agent was alive."""

    def prepare(self, step: TaskStep) -> None:
        """Raises ``RequestFailed`` if the step cannot begin."""
        session = self._session
        if step.workdir:
            session.put(session.files([Archive(session.workspace, step.workdir)], {}))
        if step.has_setup:
            command = shlex.join(["bash", session.absolute("setup.sh")])
            if not (ran := self._run(f"{step.name} setup", command, {}, _SETUP_TIMEOUT_S)).ready:
                raise RequestFailed(f"The setup.sh of step {step.name!r} failed. {ran.output}".strip())
        if step.ready:
            name, probe = f"{step.name} health check", ["sh", "-c", step.ready]
            if not session.await_service(name, probe, session.env, session.workspace, step.ready_timeout_s).ready:
                raise RequestFailed(f"The health check of step {step.name!r} never passed.")

    def test(self, step: TaskStep) -> bool:
        """Whether the task goes on."""
        session, tests, reward_dir = self._session, step.tests, self._session.case.reward_dir
        if tests is None or reward_dir is None:
            return True
        with session.as_user(tests.user):
            self._empty_folders()
            session.put(session.files(step.archives, {}))
            ran = self._run(f"{step.name} tests", tests.command, step.env, tests.timeout_s)
            rewards = read_rewards(session, reward_dir)
            self._empty_folders()
        if ran.exit_code is not None and rewards and rewards.get("reward", min(rewards.values())) >= step.needs:
            return True
        self.failure = HiddenTestRun(
            command=tests.command,
            exit_code=ran.exit_code,
            output=ran.output,
            timed_out=ran.exit_code is None,
            shared=True,
            rewards=rewards,
            step=step.name,
        )
        return False

    def _empty_folders(self) -> None:
        for folder in self.folders:
            self._session.clear(folder)
            self._session.put([FileItem(folder, "directory", mode=0o777)])

    def _run(self, name: str, command: str, env: dict[str, str], timeout_s: float) -> protocol.ServiceState:
        session = self._session
        session.start_service(name, ["bash", "-c", command], session.env | env, session.workspace)
        return session.await_service(name, [], session.env, session.workspace, timeout_s)
