"""The part of a Harbor task.toml that is read."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from sandbox.world import Seconds, VariableName
from tracer.strict import StrictModel, Text

_MEGABYTES = {"G": 1024, "M": 1, "K": 1 / 1024}


def _megabytes(size: Any) -> int:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([GMK])I?B?", str(size).strip().upper())
    if found is None:
        raise ValueError('must be a size such as "2G" or "512M"')
    return int(float(found[1]) * _MEGABYTES[found[2]])


Size = Annotated[int, BeforeValidator(_megabytes)]


class Section(StrictModel):
    model_config = ConfigDict(extra="allow")


class Networked(Section):
    network_mode: Literal["public", "no-network", "allowlist"] | None = None
    allowed_hosts: list[Text] = []

    def hosts(self, otherwise: list[str]) -> list[str]:
        """The hosts that may be reached."""
        modes = {"public": ["*"], "no-network": [], "allowlist": self.allowed_hosts, None: otherwise}
        return sorted(modes[self.network_mode])


class HealthCheckSection(Section):
    command: Text
    interval_sec: float = 5
    timeout_sec: float = 30
    start_period_sec: float = 0
    retries: int = 3


class EnvironmentSection(Networked):
    docker_image: Text | None = None
    build_timeout_sec: Seconds = 600
    cpus: Annotated[float, Field(gt=0)] | None = None
    memory_mb: int | None = None
    memory: Size | None = None
    storage_mb: int | None = None
    storage: Size | None = None
    workdir: Annotated[str, Field(pattern=r"^/[^\x00]*$")] | None = None
    env: dict[VariableName, str] = {}
    os: str = "linux"
    allow_internet: bool = True
    healthcheck: HealthCheckSection | None = None

    @property
    def baseline(self) -> list[str]:
        """The hosts that may be reached, unless the agent or the verifier has a policy of its own."""
        return self.hosts(["*"] if self.allow_internet else [])


class AgentSection(Networked):
    timeout_sec: Seconds = 3600
    user: str | int | None = None


class VerifierSection(Networked):
    timeout_sec: Seconds = 600
    user: str | int | None = None
    env: dict[VariableName, str] = {}
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentSection | None = None

    @property
    def is_separate(self) -> bool:
        return self.environment_mode == "separate" or self.environment is not None


class Artifact(Section):
    source: str
    exclude: list[str] = []
    service: str | None = None


class TaskSettings(Section):
    schema_version: str | None = None
    version: str | None = None
    metadata: dict[str, Any] = {}
    environment: EnvironmentSection = EnvironmentSection()
    agent: AgentSection = AgentSection()
    verifier: VerifierSection = VerifierSection()
    artifacts: list[str | Artifact] = []
