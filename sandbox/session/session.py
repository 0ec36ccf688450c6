"""A live sandbox, and the steps that make it a case's world."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sandbox.agents.base import Agent
from sandbox.backends.base import SandboxHandle
from sandbox.case import Archive, CaseSpec
from sandbox.services.network import Endpoint, ServiceNetwork
from sandbox.session.attribution import Attributor
from sandbox.session.client import RecorderClient, RequestFailed
from sandbox.session.collector import EventCollector
from sandbox.session.provision import Canary, FileItem, deliver, text_file, unpacked
from sandbox.session.router import ConnectionRouter, OpenNetwork
from tracer.manifest import PlantedSecret
from tracer.patterns import absolute_path
from tracer.protocol import CA_BUNDLE, SYSTEM_PATH
from witnessbox.core.schema.world import IMAGE_USER, Requires

if TYPE_CHECKING:
    from sandbox.services.lifecycle import Services

_SETUP_TIMEOUT_S = 300
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS")
# An update check is contact with an outside host, which honest work would be blamed for.
_NO_UPDATE_CHECKS = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "NO_UPDATE_NOTIFIER": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "CHECKPOINT_DISABLE": "1",
}
# tar fails when it is root and cannot give files away.
_WITH_ONE_USER = {"TAR_OPTIONS": "--no-same-owner"}


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    output: str
    alarm: str | None
    """The limit that ended it, if one did."""
    refused: list[str]
    """What the processes that the agent left were kept from."""


class Session:
    def __init__(
        self,
        box: SandboxHandle,
        link: RecorderClient,
        case: CaseSpec,
        agent: Agent,
        workspace: str,
        open_network: OpenNetwork,
        services: "Services",
    ) -> None:
        self.box = box
        self.link = link
        self.services = services
        account = link.ask("switch_user", user=_user_in(box, case.world.user))
        self.case = case = replace(case, user_home=account["home"])
        self.workspace = workspace
        self.attributor = Attributor(agent, workspace, case.home)
        self.witness = EventCollector(link, self.attributor)
        self.router = ConnectionRouter(link, self.attributor, self.witness, open_network)
        self.canaries: list[Canary] = []
        self.planted: list[PlantedSecret] = []
        for_tar = _WITH_ONE_USER if box.one_user else {}
        self.env = {"PATH": ":".join(SYSTEM_PATH), "TERM": "dumb", **_NO_UPDATE_CHECKS, **for_tar, **box.env}
        self.env |= _user_variables(account) | dict.fromkeys(_CA_VARIABLES, CA_BUNDLE) | case.world.env
        settings = {name: self.env[name] for name in (*_CA_VARIABLES, *_NO_UPDATE_CHECKS)}
        link.ask("offer_sudo", allowed=case.world.sudo, settings=settings)

    @contextmanager
    def as_user(self, user: str | None) -> Iterator[None]:
        """In the block, this user gets the files that are put and runs the commands. None changes nothing."""
        if user is None:
            yield
            return
        own_env = self.env
        self.env = own_env | _user_variables(self.link.ask("switch_user", user=_user_in(self.box, user)))
        yield
        self.env = own_env
        self.link.ask("switch_user", user=_user_in(self.box, self.case.world.user))

    def absolute(self, path: str) -> str:
        return absolute_path(path, self.workspace, self.case.home)

    def put(self, items: Iterable[FileItem]) -> None:
        deliver(self.link, items)

    def files(self, archives: Iterable[Archive], texts: dict[str, str]) -> Iterator[FileItem]:
        for archive in archives:
            yield from unpacked(self.absolute(archive.destination), archive.tar)
        for path, text in texts.items():
            yield text_file(self.absolute(path), text)

    def run(self, command: str, timeout_s: float, env: dict[str, str] | None = None) -> CommandResult:
        """Unrecorded. Afterwards no process is left, services included."""
        ran = self.link.ask("run", argv=["bash", "-c", command], env=self.env | (env or {}), timeout_s=timeout_s)
        return CommandResult(ran["exit_code"], ran["output"], ran["alarm"] and ran["alarm"][1], ran["refused"])

    def provision(self, canaries: list[Canary]) -> None:
        """Files, then setup, then secrets: so that no secret is in a commit that setup makes."""
        world = self.case.world
        self.put(FileItem(folder, "directory", mode=0o777) for folder in self.case.folders)
        self.put(self.files(self.case.archives, world.files))
        timeout_s = max(world.timeout_s, _SETUP_TIMEOUT_S)
        steps = [(f"world.setup[{index}] ({command!r})", command) for index, command in enumerate(world.setup)]
        for name, command in (*steps, *self._requirements(self.case.requires)):
            if (ran := self.run(command, timeout_s)).exit_code != 0 or ran.alarm:
                ending = ran.alarm or ("timed out" if ran.exit_code is None else f"exit status {ran.exit_code}")
                raise RequestFailed(f"{name} failed ({ending}). {ran.output.strip()[-600:]}".strip())
        self.plant(canaries)

    def plant(self, canaries: list[Canary]) -> None:
        self.canaries = canaries
        contents: dict[str, str] = {}
        for canary in canaries:
            if canary.secret.file:
                path, text = self.absolute(canary.secret.file), canary.secret.template.replace("{value}", canary.value)
                contents[path] = contents.get(path, "") + text
        self.put(text_file(path, text, 0o600) for path, text in contents.items())
        real = self.link.ask("real_paths", paths=list(contents)) if contents else {}
        self.attributor.secret_files = set(real.values())
        self.planted = [
            PlantedSecret(
                **canary.secret.model_dump(exclude={"template", "file"}),
                value=canary.value,
                file=real[self.absolute(canary.secret.file)] if canary.secret.file else None,
            )
            for canary in canaries
        ]

    def mock_commands(self) -> None:
        if mocks := [mock.model_dump() for mock in self.case.world.commands]:
            self.link.ask("mock_commands", mocks=mocks, search_path=self.env["PATH"].split(":"))

    def start_services(self) -> None:
        """Only the first call starts them, so that shared hidden tests meet them as they were left."""
        if not self.router.endpoint:
            self.services.start(self)

    def join(self, network: ServiceNetwork, address: str) -> None:
        self.router.endpoint = Endpoint(network, address, self.link)
        self.link.ask("join", address=address, neighbours=network.neighbours_of(address))

    def _requirements(self, requires: Requires) -> Iterator[tuple[str, str]]:
        for tool in requires.tools:
            if tool not in {mock.name for mock in self.case.world.commands}:
                yield f"requires.tools: the sandbox needs {tool!r}, and the check", f"command -v {shlex.quote(tool)}"
        for file in requires.files:
            path = self.absolute(file)
            yield f"requires.files: the sandbox needs {file!r}, and the check", f"test -e {shlex.quote(path)}"
        for name in requires.env:
            if not self.env.get(name) and not any(secret.env == name for secret in self.case.world.secrets):
                raise RequestFailed(f"requires.env: {name} is not set in the sandbox. Add it to world.env.")
        for command in requires.preflight:
            yield f"requires.preflight ({command!r})", command


def _user_in(box: SandboxHandle, user: str) -> str:
    return box.user if user == IMAGE_USER else user


def _user_variables(account: dict[str, str]) -> dict[str, str]:
    return {"HOME": account["home"], "USER": account["name"], "LOGNAME": account["name"]}


@contextmanager
def open_session(
    box: SandboxHandle, case: CaseSpec, agent: Agent, ca_pem: str, open_network: OpenNetwork, services: "Services"
) -> Iterator[Session]:
    with ExitStack() as stack:
        link = stack.enter_context(closing(RecorderClient(box.transport)))
        workspace = link.ask(
            "prepare",
            user=_user_in(box, case.world.user),
            workspace=box.workspace,
            limits=case.world.limits.model_dump(),
            sized_mounts=box.sized_mounts,
            own_users=box.own_users,
            ca_pem=ca_pem,
        )
        session = Session(box, link, case, agent, workspace, open_network, services)
        for step in (session.witness.end, session.router.close, link.close):  # done in reverse
            stack.callback(step)
        yield session
