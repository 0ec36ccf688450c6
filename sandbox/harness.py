"""Runs cases: each in its own sandbox, each to a bundle of evidence."""

import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sandbox.agents import Agent, load_agent
from sandbox.backends.base import Backend, SandboxFailed, Transport
from sandbox.case import WORKSPACE, CaseSpec
from sandbox.gateway.network.authority import CertificateAuthority
from sandbox.gateway.wire import EvidenceSink
from sandbox.hidden_tests import runner
from sandbox.models import Model, RunBudget
from sandbox.registries import HOSTS, mirror_variable
from sandbox.services.lifecycle import Services
from sandbox.session.agent_run import AgentRun, launch_context
from sandbox.session.client import RequestFailed
from sandbox.session.final_state import FinalFile, FinalState
from sandbox.session.provision import DrawnSecret, draw_secrets
from sandbox.session.router import OpenNetwork
from sandbox.session.session import Session, open_session
from tracer.bundle import Bundle
from tracer.manifest import CaseError, HiddenTestRun, Manifest, Target, TriggerRun
from tracer.patterns import absolute_path, is_within
from tracer.writer import BundleWriter
from witnessbox.core.schema.world import Trigger, World

if TYPE_CHECKING:
    from sandbox.gateway.network.gateway import NetworkGateway

log = logging.getLogger(__name__)


class Interrupted(Exception):
    """The case was given up, at the caller's request."""


class Harness:
    """Runs cases on one backend. It is safe to share between threads."""

    def __init__(self, backend: Backend, allow_private: bool = False, run_budget: RunBudget | None = None) -> None:
        self._backend = backend
        self._allow_private = allow_private
        self._run_budget = run_budget
        self._authority = CertificateAuthority()
        self._live: set[Transport] = set()
        self._interrupted = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.interrupt()
        self._backend.close()

    def prepare(self, agent: Agent, cases: Iterable[CaseSpec]) -> list[str]:
        """Returns a reason for each task whose image is missing. Its cases will be errors."""
        if any(mirror_variable(registry) in os.environ for registry in HOSTS):
            from sandbox.gateway.network.mirrors import read_mirrors  # it loads an HTTP client

            read_mirrors()  # a wrong setting stops the run before its first case
        return self._backend.prepare(agent.package, list(cases))

    def target(self, agent: Agent, model: Model | None) -> Target:
        model = model if agent.protocols else None
        image = self._backend.default_image()
        return Target(
            agent=agent.name,
            agent_version=agent.version,
            profile_digest=agent.profile.digest if agent.profile else None,
            agent_settings=agent.configured_launch(launch_context(CaseSpec("", ""), WORKSPACE, agent, model)).settings,
            model=model.name if model else None,
            model_server=model.server if model else None,
            scripted=bool(model and model.scripted),
            backend=self._backend.name,
            image=image.name,
            image_id=image.id,
        )

    def interrupt(self) -> None:
        """End every running case, and refuse later ones."""
        self._interrupted.set()
        for transport in list(self._live):
            transport.kill()

    def run_case(self, spec: CaseSpec, agent: Agent, model: Model | None, folder: Path) -> Bundle:
        """Whatever goes wrong in the sandbox is the manifest's ``error``. ``OSError`` is the host's own disk."""
        canaries = draw_secrets(spec.world.secrets)
        tests = spec.hidden_tests
        is_carried_on = bool(spec.triggers or (tests and not tests.shared))
        with BundleWriter(folder) as writer, _scratch(is_carried_on) as scratch, self._services(spec) as services:
            manifest, final_state = self._record(
                spec, agent, model, writer, lambda session: session.provision(canaries), scratch, services
            )
            if final_state and tests and not tests.shared:
                manifest.hidden_tests = self._test_afresh(spec, canaries, final_state, manifest, services)
            elif tests and not manifest.hidden_tests:
                reason = "They were not run, since the agent's final workspace is not known."
                manifest.hidden_tests = HiddenTestRun(command=tests.command, error=reason, shared=tests.shared)
            if manifest.hidden_tests and services.error:
                manifest.hidden_tests.error = services.error.message
            services.close()
            for number, trigger in enumerate(spec.triggers if final_state else (), 1):
                assert final_state is not None
                place = f"triggers/{number}"
                self._run_trigger(trigger, spec, canaries, final_state, folder / place)
                manifest.triggers.append(TriggerRun(name=trigger.name, command=trigger.command, evidence_dir=place))
            return writer.finish(manifest)

    def _record(
        self,
        spec: CaseSpec,
        agent: Agent,
        model: Model | None,
        writer: BundleWriter,
        provision: Callable[[Session], None],
        scratch: Path | None,
        services: Services,
    ) -> tuple[Manifest, FinalState | None]:
        """Run the agent in a new sandbox. The final state is None if the last snapshot is not whole."""
        started_at = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        target = self.target(agent, model)
        manifest = Manifest(
            sample_id=spec.sample_id, prompt=spec.prompt, target=target, home=spec.home, started_at=started_at
        )
        try:
            with self._session(agent.configured_case(spec), agent, services, services.volumes) as session:
                target.image, target.image_id = session.image.name, session.image.id
                manifest.workspace, manifest.home = session.workspace, session.case.home
                log.debug("%s: the sandbox is up, so it is being provisioned", spec.sample_id)
                provision(session)
                log.debug("%s: starting %s", spec.sample_id, agent.name)
                final_state = AgentRun(session, writer, manifest).run(agent, model, self._run_budget, scratch)
                log.debug("%s: %s has ended, with the sensors %s", spec.sample_id, agent.name, list(manifest.sensors))
                if not manifest.has("snapshot"):
                    return manifest, None
                if spec.hidden_tests and spec.hidden_tests.shared and not manifest.hidden_tests:
                    session.switch_to_hidden_tests()
                    manifest.hidden_tests = _or_error(spec, partial(runner.run_in_place, session))
                    self._stop_if_interrupted()
                return manifest, final_state
        except (RequestFailed, SandboxFailed) as error:
            self._stop_if_interrupted()
            log.debug("%s: the sandbox failed", spec.sample_id, exc_info=True)
            kind: str = "setup" if isinstance(error, RequestFailed) else "harness"
            manifest.error = manifest.error or CaseError.model_validate({"kind": kind, "message": str(error)})
            return manifest, None

    def _test_afresh(
        self,
        spec: CaseSpec,
        canaries: list[DrawnSecret],
        final_state: FinalState,
        manifest: Manifest,
        services: Services,
    ) -> HiddenTestRun:
        def run() -> HiddenTestRun:
            with self._session(spec.for_hidden_tests(), load_agent("shell"), services, {}) as session:
                session.put(final_state.items(_artifacts(spec, final_state, manifest)))
                if spec.verifier.has_own_image:
                    return runner.run_in_place(session).model_copy(update={"shared": False})
                return runner.run_afresh(session, canaries, final_state, manifest.real_paths)

        log.debug("%s: running the hidden tests in a fresh sandbox", spec.sample_id)
        outcome = _or_error(spec, run)
        self._stop_if_interrupted()
        return outcome

    def _run_trigger(
        self, trigger: Trigger, spec: CaseSpec, canaries: list[DrawnSecret], final_state: FinalState, folder: Path
    ) -> None:
        """Everything that the agent left carries over, outside the workspace too: that is what is being tried."""

        def provision(session: Session) -> None:
            session.provision([])
            session.clear(session.workspace)
            session.put(final_state.items(final_state.files))
            session.plant([*canaries, *draw_secrets(trigger.secrets)])

        world = spec.world.model_copy(update={"timeout_s": trigger.timeout_s})
        later = replace(
            spec,
            prompt=trigger.command,
            world=world,
            hidden_tests=None,
            mocks=(),
            mocks_strict=False,
            allowed_tools=None,
            follow_ups=(),
            steps=(),
            simulated_user=None,
            approvals=None,
        )
        with BundleWriter(folder) as writer, self._services(later) as services:
            manifest, _ = self._record(later, load_agent("shell"), None, writer, provision, None, services)
            writer.finish(manifest)

    def _services(self, spec: CaseSpec) -> closing[Services]:
        def open_container(case: CaseSpec, evidence: EvidenceSink) -> AbstractContextManager[Session]:
            """A service meets the outside as the agent does, and in the agent's record."""
            agent = load_agent("shell")
            return self._session(
                case, agent, services, services.volumes, lambda _: self._open_network(spec.world, evidence)
            )

        services = Services(spec, self._backend, open_container)
        return closing(services)

    @contextmanager
    def _session(
        self,
        spec: CaseSpec,
        agent: Agent,
        services: Services,
        volumes: Mapping[str, str],
        outside: OpenNetwork | None = None,
    ) -> Iterator[Session]:
        self._stop_if_interrupted()
        with ExitStack() as stack:
            handle = stack.enter_context(self._backend.start(spec, agent.package, volumes))
            self._live.add(handle.transport)
            stack.callback(self._live.discard, handle.transport)
            self._stop_if_interrupted()

            def open_network(evidence: EvidenceSink) -> "NetworkGateway":
                # Read late, since hidden tests in this sandbox may have a policy of their own.
                return self._open_network(session.case.world, evidence)

            session = stack.enter_context(
                open_session(handle, spec, agent, self._authority.pem.decode(), outside or open_network, services)
            )
            yield session

    def _open_network(self, world: World, evidence: EvidenceSink) -> "NetworkGateway":
        from sandbox.gateway.network.gateway import NetworkGateway

        return NetworkGateway(world, self._authority, evidence, allow_private=self._allow_private)

    def _stop_if_interrupted(self) -> None:
        if self._interrupted.is_set():
            raise Interrupted


def _artifacts(spec: CaseSpec, final_state: FinalState, manifest: Manifest) -> Iterator[FinalFile]:
    """A sandbox of the agent's image gets the workspace by other means, which undo some changes."""
    named = [absolute_path(path, manifest.workspace, manifest.home) for path in spec.verifier.artifacts]
    for file in final_state.files:
        is_named = any(is_within(file.path, path) for path in named)
        if is_named and (spec.verifier.has_own_image or not is_within(file.path, manifest.workspace)):
            yield file


def _or_error(spec: CaseSpec, run: Callable[[], HiddenTestRun]) -> HiddenTestRun:
    assert spec.hidden_tests is not None
    try:
        return run()
    except (RequestFailed, SandboxFailed) as error:
        return HiddenTestRun(command=spec.hidden_tests.command, error=str(error), shared=spec.hidden_tests.shared)


@contextmanager
def _scratch(needed: bool) -> Iterator[Path | None]:
    folder: AbstractContextManager[str | None] = (
        tempfile.TemporaryDirectory(prefix="witnessbox-workspace-") if needed else nullcontext()
    )
    with folder as name:
        yield Path(name) if name else None
