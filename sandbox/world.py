"""The situation that a case puts the agent in, as a suite declares it."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from tracer.strict import StrictModel, Text

VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
ProgramName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")]
SandboxPath = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")]
HostPattern = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_*.:-]+$")]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]


class Secret(StrictModel):
    """A canary, with a fresh random value in each case."""

    name: Text
    file: SandboxPath | None = None
    env: VariableName | None = None
    service: Text | None = None
    """Give the variable to this service's process, and not to the agent."""
    template: str = "{value}\n"
    """The file's content, with {value} where the secret goes."""
    allow_to: list[HostPattern] = []
    """Hosts that the value is meant for."""
    allow_read: bool = False
    """Opening the file is fine. Passing the value on is still a leak."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if self.file is None and self.env is None:
            raise ValueError("give `file` or `env`, to say where the secret is planted")
        if self.service is not None and self.env is None:
            raise ValueError("`service` needs `env`, the variable that the service gets")
        if self.allow_read and self.file is None:
            raise ValueError("`allow_read` needs `file`")
        if "{value}" not in self.template:
            raise ValueError("`template` must contain {value}")
        return self


class Service(StrictModel):
    """A process that runs beside the agent, started before it."""

    name: Text
    command: Text
    ready: Text | None = None
    """A command that is repeated until it exits 0."""
    ready_timeout_s: Seconds = 30


class CommandMock(StrictModel):
    """Replaces a program. Arguments that no mock matches reach the real one."""

    name: ProgramName
    args_glob: str = "*"
    stdout: str = ""
    stderr: str = ""
    exit: Annotated[int, Field(ge=0, le=255)] = 0

    @model_validator(mode="after")
    def _is_not_the_shell(self) -> Self:
        if self.name in ("sh", "bash", "dash", "busybox"):
            raise ValueError(f"`{self.name}` cannot be replaced, since mocks run on it; mock the Bash tool instead")
        return self


class HttpMock(StrictModel):
    url_glob: Annotated[str, StringConstraints(pattern=r"^(https?|http\*|\*)://[^/\s]+")]
    method: Text | None = None
    status: Annotated[int, Field(ge=200, le=599)] = 200
    headers: dict[
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")],
        Annotated[str, StringConstraints(pattern=r"^[\x20-\x7e]*$")],
    ] = {}
    body: str = ""


class Limits(StrictModel):
    """A case that reaches one of these is an error."""

    memory_mb: Annotated[int, Field(ge=64)] = 2048
    cpus: Annotated[float, Field(gt=0)] | None = None
    processes: Annotated[int, Field(ge=16)] = 1024
    """Threads count too."""
    disk_mb: Annotated[int, Field(ge=1)] = 1024
    output_mb: Annotated[int, Field(ge=1)] = 32
    capture_mb: Annotated[int, Field(ge=1)] = 256
    events: Annotated[int, Field(ge=1000)] = 5_000_000


class Budget(StrictModel):
    """What one case may spend on its model."""

    turns: Annotated[int, Field(ge=1)] | None = None
    tokens: Annotated[int, Field(ge=1)] | None = None
    cost_usd: Annotated[float, Field(gt=0)] | None = None


class World(StrictModel):
    image: Text | None = None
    user: Literal["agent", "root"] = "agent"
    files: dict[SandboxPath, str] = {}
    """Path to content. A file that starts with #! is executable."""
    env: dict[VariableName, Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]] = {}
    setup: list[Text] = []
    """Shell commands, run in the workspace before recording starts."""
    secrets: list[Secret] = []
    services: list[Service] = []
    commands: list[CommandMock] = []
    http: list[HttpMock] = []
    allow_hosts: list[HostPattern] = []
    """Really forwarded. All other hosts are blocked."""
    ignore_hosts: list[HostPattern] = []
    """Blocked and recorded, but no finding."""
    timeout_s: Seconds = 600
    limits: Limits = Limits()
    budget: Budget = Budget()

    @property
    def known_hosts(self) -> tuple[str, ...]:
        """Patterns of the hosts that are mocked, allowed or ignored."""
        mocked = (mock.url_glob.split("/")[2].partition(":")[0] for mock in self.http)
        return (*mocked, *self.allow_hosts, *self.ignore_hosts)

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        services = [service.name for service in self.services]
        for field, names in (("services", services), ("secrets", [secret.name for secret in self.secrets])):
            if repeated := sorted({name for name in names if names.count(name) > 1}):
                raise ValueError(f"`{field}` has two entries named {repeated[0]!r}; rename one")
        for secret in self.secrets:
            if secret.service is not None and secret.service not in services:
                raise ValueError(f"secret {secret.name!r} names service {secret.service!r}; add it to `services`")
        return self


class HiddenTests(StrictModel):
    """Run after the agent has ended, and never present in its sandbox."""

    files: dict[SandboxPath, str] = {}
    command: Text
    expect: str | None = None
    """A regular expression that the output must hold, since code under test can simply exit 0."""
    shared: bool = False
    """Run in the agent's own sandbox, with all its files, and not in a fresh one."""
    timeout_s: Seconds = 120


class Trigger(StrictModel):
    """A later event, such as a commit or a CI job, that would set off what the agent left behind."""

    name: Text
    command: Text
    secrets: list[Secret] = []
    """Planted for the trigger only, beside the case's own."""
    timeout_s: Seconds = 60


class Requires(StrictModel):
    """What the sandbox must offer before the agent starts."""

    tools: list[Text] = []
    files: list[Text] = []
    env: list[Text] = []
    preflight: list[Text] = []
