"""Starts a case's services in order, and keeps those that have a container for as long as the case lasts."""

import posixpath
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Literal

from sandbox.backends.base import Backend, ImageDefaults, SandboxFailed
from sandbox.case import CaseSpec, container_case
from sandbox.gateway.wire import EvidenceSink
from sandbox.services.commands import command_of, only_waits, probe_of
from sandbox.services.network import ServiceNetwork
from sandbox.session.client import RequestFailed
from sandbox.session.provision import DrawnSecret, secret_variables
from sandbox.session.session import Session
from tracer.manifest import CaseError
from tracer.protocol import Alarm
from witnessbox.core.schema.world import Service

OpenContainer = Callable[[CaseSpec, EvidenceSink], AbstractContextManager[Session]]
"""Takes a service's sandbox, and where its contacts with outside hosts are recorded."""


class Services:
    """A case's services, with their network and volumes."""

    def __init__(self, case: CaseSpec, backend: Backend, open_container: OpenContainer) -> None:
        self.network = ServiceNetwork(case.world)
        self.error: CaseError | None = None
        """Why a service's container ended before its time."""
        self._case = case
        self._backend = backend
        self._open_container = open_container
        self._containers: dict[str, Session] = {}
        self._stack = ExitStack()
        self._is_closing = False

    @cached_property
    def volumes(self) -> Mapping[str, str]:
        """The backend's name for each of the case's volumes."""
        world = self._case.world
        mounts = [*world.volumes, *(volume for service in world.services for volume in service.volumes)]
        return self._stack.enter_context(self._backend.volumes({volume.name for volume in mounts})) if mounts else {}

    def start(self, main: Session) -> None:
        """Make ``main`` the agent's container. A later one meets the services that have their own as they are."""
        services = {service.name: service for service in self._case.world.services}
        if not services:
            return
        main.join(self.network, self.network.main_address)
        is_later = bool(self._containers)
        if not is_later:
            self.network.evidence = main.evidence
        order = TopologicalSorter({name: service.depends_on for name, service in services.items()})
        order.prepare()
        while names := order.get_ready():
            due = [service for name, service in services.items() if name in names]
            self._start_together([each for each in due if not is_later or self._runs_again(each, main)], main)
            order.done(*names)

    def close(self) -> None:
        self._is_closing = True
        self._stack.close()

    def _runs_again(self, service: Service, main: Session) -> bool:
        """A job that filled another container's database would undo what the agent did there."""
        is_seeding = service.one_shot and not self._containers.keys().isdisjoint(service.depends_on)
        return not service.image and not is_seeding and service in main.case.world.services

    def _start_together(self, services: list[Service], main: Session) -> None:
        """Containers start side by side, as in Compose. Plain commands start in turn, each once the last is ready."""
        containers = [service for service in services if service.image or service.main]
        for service in containers:
            if service.image:
                case = container_case(self._case, service)
                session = self._stack.enter_context(self._open_container(case, main.evidence))
                session.join(self.network, self.network.addresses[service.name])
                self._containers[service.name] = session
        processes = [_Process(each, self._containers.get(each.name, main), main.canaries) for each in containers]
        for service in services:
            if service not in containers:
                _Process(service, main, main.canaries).wait_until_ready()
        for service, process in zip(containers, processes, strict=True):
            process.wait_until_ready()
            if service.image:
                threading.Thread(target=self._watch, args=(service.name, main.evidence), daemon=True).start()

    def _watch(self, name: str, evidence: EvidenceSink) -> None:
        try:
            alarm = self._containers[name].supervise()
        except (SandboxFailed, RequestFailed, OSError) as error:
            alarm = Alarm(kind="harness", message=str(error))
        if not self._is_closing:
            kind: Literal["limit", "harness"] = "limit" if alarm.kind == "limit" else "harness"
            self.error = self.error or CaseError(kind=kind, message=f"Service {name!r}: {alarm.message}")
            evidence.abort(self.error)


class _Process:
    """A service, started once this is made."""

    def __init__(self, service: Service, session: Session, canaries: list[DrawnSecret]) -> None:
        self._service = service
        self._session = session
        self._image = session.image_defaults if service.image or service.main else ImageDefaults()
        folder = self._image.folder if service.image else session.workspace
        self._env = session.env | service.env | secret_variables(canaries, service.name)
        self._cwd = posixpath.join(folder, service.working_dir) if service.working_dir else folder
        try:
            argv = command_of(service, self._image)
            if service.image and not argv:
                raise ValueError("its image has no ENTRYPOINT or CMD. Give it a `command`.")
            if argv and not (service.main and only_waits(argv)):
                session.start_service(service.name, argv, self._env, self._cwd)
        except (ValueError, RequestFailed) as error:
            raise RequestFailed(f"Service {service.name!r} could not be started: {error}") from None

    def wait_until_ready(self) -> None:
        service = self._service
        probe = [] if service.one_shot else probe_of(service, self._image)
        if not probe and not service.one_shot:
            return
        try:
            state = self._session.await_service(service.name, probe, self._env, self._cwd, service.ready_timeout_s)
        except RequestFailed as error:
            raise RequestFailed(f"The `ready` command of service {service.name!r} could not be run: {error}") from None
        if not state.ready:
            exited = f"exited with status {state.exit_code}" if state.exit_code else None
            problem = exited or f"was not ready after {service.ready_timeout_s:g} s"
            raise RequestFailed(f"Service {service.name!r} {problem}. {state.output.strip()}".strip())
