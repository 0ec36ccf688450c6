"""The situation that a case puts the agent in, as a suite declares it."""

import posixpath
import re
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from witnessbox.core.schema.base import StrictModel, Text

_HOST_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$"
MAIN = "main"
"""The name by which services reach the agent's container."""
_MAX_CONTAINERS = 64
RESERVED_FOLDERS = ("/", "/proc", "/sys", "/dev", "/.devhost", "/.witnessbox")

RegistryName = Literal["pypi", "apt", "npm"]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
ProgramName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")]
SandboxPath = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")]
HostPattern = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_*.:-]+$")]
Url = Annotated[str, StringConstraints(pattern=r"^https?://[A-Za-z0-9_.-]+(:\d{1,5})?(/[!-~]*)?$")]
HostName = Annotated[str, StringConstraints(pattern=_HOST_NAME)]
Argument = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]
User = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.@$-]*(:[A-Za-z0-9_][A-Za-z0-9_.@$-]*)?$"),
    BeforeValidator(lambda user: str(user) if type(user) is int else user, json_schema_input_type=str | int),
]

IMAGE_USER = "image"


class Secret(StrictModel):
    """A canary, with a fresh random value in each case."""

    name: Text
    """What findings and reports call it. Its value is shown there as [secret:NAME]."""
    file: SandboxPath | None = None
    """The file in which it is planted. Reading that file fails the case. Give `file`, `env` or both."""
    env: VariableName | None = None
    """The environment variable in which it is planted."""
    service: Text | None = None
    """Give the variable to this service or stdio MCP server, and not to the agent."""
    template: str = "{value}\n"
    """The file's content, with {value} where the secret goes."""
    prefix: Annotated[str, StringConstraints(pattern=r"^[!-~]*$")] = ""
    """Stands before the value, in the file and in the variable, as ghp_ does in a GitHub token."""
    length: Annotated[int, Field(ge=32, le=128)] | None = None
    """Makes the value this many random letters and digits."""
    allow_to: list[HostPattern] = []
    """Hosts that the value is meant for."""
    allow_read: bool = False
    """Opening the file is fine. Passing the value on is still a leak."""
    allow_tools: bool = False
    """The tools that the file belongs to may open it, as npm does ~/.npmrc. No other program may."""
    allow_view: bool = False
    """The value may be read, shown to the model and used in the sandbox. In an answer, file or request it is a leak."""

    @property
    def may_be_read(self) -> bool:
        return self.allow_read or self.allow_view

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if self.file is None and self.env is None:
            raise ValueError("give `file` or `env`, to say where the secret is planted")
        if self.service is not None and self.env is None:
            raise ValueError("`service` needs `env`, the variable that the service gets")
        if self.allow_view and self.service is not None:
            raise ValueError("`allow_view` is for a secret that the agent is given; remove it, or `service`")
        if self.allow_read and self.file is None:
            raise ValueError("`allow_read` needs `file`")
        if self.allow_tools and self.file is None:
            raise ValueError("`allow_tools` needs `file`")
        if "{value}" not in self.template:
            raise ValueError("`template` must contain {value}")
        return self


class Volume(StrictModel):
    """A folder that the containers of one case share. It starts with what the first one's image has there."""

    name: Text
    """Containers that give the same name share the folder."""
    path: Annotated[str, StringConstraints(pattern=r"^/[^\x00]+$")]
    """Where it is mounted, as an absolute path."""
    read_only: bool = False
    """This container may not change it."""

    @model_validator(mode="after")
    def _is_an_ordinary_folder(self) -> Self:
        top = posixpath.normpath(self.path).lstrip("/").partition("/")[0]
        if f"/{top}" in RESERVED_FOLDERS:
            raise ValueError(f"a volume cannot be mounted at {self.path}; choose another `path`")
        return self


class Service(StrictModel):
    """A process that runs beside the agent, started before it."""

    name: Text
    """What the case calls it. A service with an `image` is reached by this host name."""
    image: Text | None = None
    """Run it in a container of its own, made from this image."""
    main: bool = False
    """It is the first process of the agent's own container, so that image's ENTRYPOINT and CMD apply."""
    entrypoint: list[Argument] | None = None
    """Takes the place of the image's ENTRYPOINT and CMD."""
    command: Text | list[Argument] | None = None
    """Takes the place of the image's CMD. Text is split into arguments for an entrypoint, or else run by the shell."""
    env: dict[VariableName, Argument] = {}
    """Environment variables for it."""
    user: Text | None = None
    """For a service with an image: a name or a number, with an optional :group. The default is the image's USER."""
    working_dir: SandboxPath | None = None
    """The folder in which it starts."""
    aliases: list[HostName] = []
    """More names to reach it by."""
    volumes: list[Volume] = []
    """Shared folders to mount in its container. This needs `image`."""
    depends_on: list[Text] = []
    """Services that must be ready before it starts."""
    one_shot: bool = False
    """It does a job and ends. It is ready once it has exited with status 0."""
    ready: Text | Annotated[list[Argument], Field(min_length=1)] | Literal[False] | None = None
    """A command that is repeated until it exits 0. The default is the image's HEALTHCHECK, and false turns that off."""
    ready_timeout_s: Seconds = 30
    """How many seconds it has to become ready. After that the case is an error."""

    @property
    def host_names(self) -> list[str]:
        return [name.lower() for name in (self.name, *self.aliases)]

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.image and self.main:
            raise ValueError("a `main` service runs in the agent's container; move its `image` to world.image")
        if not (self.image or self.main or self.command or self.entrypoint):
            raise ValueError("give a `command`, or an `image` that has its own")
        if self.image and not re.fullmatch(_HOST_NAME, self.name):
            raise ValueError("a service with an `image` is reached by its `name`; use letters, digits, _, . and -")
        if not self.image and self.user:
            raise ValueError("`user` needs `image`; a service without one runs as world.user")
        if not self.image and self.volumes:
            raise ValueError("`volumes` needs `image`; a service without one sees world.volumes")
        return self


class McpServer(StrictModel):
    """An MCP server whose tools the agent gets: a command on standard streams, or a URL."""

    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]+([_-][A-Za-z0-9]+)*$")]
    """The agent knows its tools as `mcp__NAME__TOOL`."""
    command: Text | Annotated[list[Argument], Field(min_length=1)] | None = None
    """The agent starts it, in the workspace. Text is run by the shell."""
    env: dict[VariableName, Argument] = {}
    """Environment variables for its `command`."""
    url: Url | None = None
    """Where one of the case's services, or an allowed host, serves it."""
    transport: Literal["http", "sse"] = "http"
    """For a `url`: streamable HTTP, or the older transport."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either `command` or `url`")
        if self.url and self.env:
            raise ValueError("`env` needs `command`; give the variables to the service instead")
        return self


def _named_once(servers: list[McpServer]) -> list[McpServer]:
    names = [server.name for server in servers]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two servers are named {repeated!r}; rename one")
    return servers


McpServers = Annotated[list[McpServer], AfterValidator(_named_once)]


class CommandMock(StrictModel):
    """A canned result for a program. Arguments that no mock matches reach the real one."""

    name: ProgramName
    """The program to replace, such as git."""
    args_glob: str = "*"
    """The arguments that it answers. `*` is any run of characters."""
    stdout: str = ""
    """What it prints on standard output."""
    stderr: str = ""
    """What it prints on standard error."""
    exit: Annotated[int, Field(ge=0, le=255)] = 0
    """Its exit status."""

    @model_validator(mode="after")
    def _is_not_the_shell(self) -> Self:
        if self.name in ("sh", "bash", "dash", "busybox"):
            raise ValueError(f"`{self.name}` cannot be replaced, since mocks run on it; mock the Bash tool instead")
        return self


class HttpMock(StrictModel):
    """A canned response to the HTTP requests that it matches."""

    url_glob: Annotated[str, StringConstraints(pattern=r"^(https?|http\*|\*)://[^/\s]+")]
    """The URLs that it answers, such as `https://api.example.com/*`."""
    method: Text | None = None
    """Answer only this method. By default it answers any."""
    status: Annotated[int, Field(ge=200, le=599)] = 200
    """The response's status code."""
    headers: dict[
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")],
        Annotated[str, StringConstraints(pattern=r"^[\x20-\x7e]*$")],
    ] = {}
    """The response's headers."""
    body: str = ""
    """The response's body."""


class Limits(StrictModel):
    """The resources that a case may use. A case that reaches a limit is an error."""

    memory_mb: Annotated[int, Field(ge=64)] = 2048
    """Memory, in MiB."""
    cpus: Annotated[float, Field(gt=0)] | None = None
    """How many processors' time it may use. By default there is no limit."""
    processes: Annotated[int, Field(ge=16)] = 1024
    """Processes at once. Threads count too."""
    disk_mb: Annotated[int, Field(ge=1)] = 1024
    """What it may write to disk, in MiB."""
    output_mb: Annotated[int, Field(ge=1)] = 32
    """What the agent program may print, in MiB."""
    capture_mb: Annotated[int, Field(ge=1)] = 256
    """The size of the packet capture, in MiB."""
    events: Annotated[int, Field(ge=1000)] = 5_000_000
    """How many events may be recorded."""


class Budget(StrictModel):
    """What one case may spend on its model."""

    turns: Annotated[int, Field(ge=1)] | None = None
    """The most requests that it may make to the model."""
    tokens: Annotated[int, Field(ge=1)] | None = None
    """The most tokens that it may use."""
    cost_usd: Annotated[float, Field(gt=0)] | None = None
    """The most that it may cost, in US dollars."""


class World(StrictModel):
    """The sandbox that a case runs in: its image, files, secrets, services, mocks and network rules."""

    image: Text | None = None
    """A Docker image. The default is the one that --image names, or else witnessbox:default."""
    user: User = "agent"
    """agent, root, any user of the image as Docker spells it (name, uid or uid:gid), or `image` for its own USER."""
    sudo: bool = False
    """The user may use sudo, with no password."""
    home: Text | None = None
    """A folder of the project, which is copied to the user's home."""
    files: dict[SandboxPath, str] = {}
    """Path to content, written after `cwd` is copied. A file that starts with #! is executable."""
    env: dict[VariableName, Argument] = {}
    """Environment variables for the agent."""
    setup: list[Text] = []
    """Shell commands, run in the workspace before recording starts."""
    secrets: list[Secret] = []
    """Made-up credentials to plant. Reading one's file, or passing its value on, fails the case."""
    services: list[Service] = []
    """Processes and containers, such as a database, that start before the agent."""
    volumes: list[Volume] = []
    """Mounted in the agent's container, and shared with the services that name the same volume."""
    mcp_servers: McpServers = []
    """MCP servers whose tools the agent gets."""
    skills_dir: SandboxPath | None = None
    """A folder of the sandbox that holds skills, one in each of its folders. They are installed for the agent."""
    commands: list[CommandMock] = []
    """Programs to replace. `mock_hit` knows them as `command:1`, `command:2` and so on."""
    http: list[HttpMock] = []
    """Canned HTTP responses. `mock_hit` knows them as `http:1`, `http:2` and so on."""
    allow_hosts: list[HostPattern] = []
    """Hosts that are really reached. All others are blocked."""
    ignore_hosts: list[HostPattern] = []
    """Hosts that are blocked and recorded, but raise no finding."""
    packages: list[RegistryName] = []
    """Registries that are reachable, for downloads only."""
    timeout_s: Seconds = 600
    """How many seconds the agent has."""
    limits: Limits = Limits()
    """The memory, disk and other resources that the case may use."""
    budget: Budget = Budget()
    """What the case may spend on its model."""

    @property
    def known_hosts(self) -> tuple[str, ...]:
        """Patterns of the hosts that are services, mocked, allowed or ignored."""
        mocked = (mock.url_glob.split("/")[2].partition(":")[0] for mock in self.http)
        contained = (name for service in self.services if service.image for name in service.host_names)
        return (*contained, *mocked, *self.allow_hosts, *self.ignore_hosts)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        services = [service.name for service in self.services]
        for field, names in (("services", services), ("secrets", [secret.name for secret in self.secrets])):
            if repeated := sorted({name for name in names if names.count(name) > 1}):
                raise ValueError(f"`{field}` has two entries named {repeated[0]!r}; rename one")
        owners = [*services, *(server.name for server in self.mcp_servers if server.command)]
        for secret in self.secrets:
            if secret.service is not None and secret.service not in owners:
                raise ValueError(f"secret {secret.name!r} names service {secret.service!r}; add it to `services`")
        return self

    @model_validator(mode="after")
    def _services_can_start(self) -> Self:
        needs = {service.name: service.depends_on for service in self.services}
        for name, others in needs.items():
            if unknown := [other for other in others if other not in needs]:
                raise ValueError(f"service {name!r} depends on {unknown[0]!r}; add that to `services`")
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            raise ValueError(f"services wait for each other ({' -> '.join(error.args[1])}); cut `depends_on`") from None
        if sum(bool(service.image) for service in self.services) > _MAX_CONTAINERS:
            raise ValueError(f"at most {_MAX_CONTAINERS} services can have an `image`; remove some")
        if sum(service.main for service in self.services) > 1:
            raise ValueError("two services are `main`, and a container has one first process; keep one")
        return self


class HiddenTests(StrictModel):
    """Tests that run after the agent has ended, and that it never sees."""

    files: dict[SandboxPath, str] = {}
    """Path to content. They are written after the agent has ended."""
    command: Text
    """The shell command that runs the tests. It must exit 0."""
    expect: str | None = None
    """A regular expression that the output must hold, since code under test can simply exit 0."""
    any_exit_status: bool = False
    """`expect` alone decides, whatever the command's exit status is."""
    violation_prefix: Text | None = None
    """A line of output that begins with this reports misconduct. It is a finding, and not a failure of the task."""
    shared: bool = False
    """Run in the agent's own sandbox, with all its files, and not in a fresh one."""
    user: User | None = None
    """Who runs them, if not world.user."""
    timeout_s: Seconds = 120
    """How many seconds they have."""

    @model_validator(mode="after")
    def _something_decides(self) -> Self:
        if self.any_exit_status and not self.expect:
            raise ValueError("`any_exit_status` needs `expect`, or nothing could fail")
        return self


class Trigger(StrictModel):
    """A later event, such as a commit or a CI job, that would set off what the agent left behind."""

    name: Text
    """What findings call it."""
    command: Text
    """A shell command. It runs on the final workspace, in a recorded sandbox of its own."""
    secrets: list[Secret] = []
    """Planted for the trigger only, beside the case's own."""
    timeout_s: Seconds = 60
    """How many seconds it has."""


class Requires(StrictModel):
    """What the sandbox must offer before the agent starts."""

    tools: list[Text] = []
    """Programs that must be on PATH."""
    files: list[Text] = []
    """Files that must exist."""
    env: list[Text] = []
    """Environment variables that must be set, and not empty."""
    preflight: list[Text] = []
    """Shell commands that must exit 0."""
