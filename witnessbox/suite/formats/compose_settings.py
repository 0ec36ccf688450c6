"""The part of a Compose file that is read. Each short form is brought to its long one."""

import re
import shlex
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from witnessbox.core.schema.base import StrictModel, Text

_MEGABYTES = {"G": 1024, "M": 1, "K": 1 / 1024}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = r"([0-9]{1,9}(?:\.[0-9]+)?)(us|ms|s|m|h)"


def _seconds(duration: Any) -> float:
    if not re.fullmatch(f"0|(?:{_DURATION_PART})+", str(duration)):
        raise ValueError('must be a duration such as "30s" or "1m30s"')
    return float(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, str(duration))))


def _megabytes(size: Any) -> int:
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([GMK])I?B?", str(size).strip().upper())
    if found is None:
        raise ValueError('must be a size such as "2G" or "512M"')
    return int(float(found[1]) * _MEGABYTES[found[2]])


def _scalar(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _variables(written: Any) -> Any:
    if isinstance(written, list):
        written = {name: value if equals else None for name, equals, value in (str(x).partition("=") for x in written)}
    if isinstance(written, dict) and (unset := [name for name, value in written.items() if value is None]):
        raise ValueError(f"takes {unset[0]} from the host, and a task gets no variable from there; write a value")
    return written


def _by_name(written: Any) -> Any:
    if isinstance(written, list):
        return {str(name): {} for name in written}
    return {name: value or {} for name, value in written.items()} if isinstance(written, dict) else written


def _mount(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    source, target, *options = written.split(":") if ":" in written else ("", written)
    mode = options[0] if options else ""
    kind = "bind" if source.startswith((".", "/", "~")) else "volume"
    return {"type": kind, "source": source, "target": target, "read_only": "ro" in mode.split(",")}


def _hosts(written: Any) -> Any:
    return [f"{name}={address}" for name, address in written.items()] if isinstance(written, dict) else written


Scalar = Annotated[str, BeforeValidator(_scalar)]
Size = Annotated[int, BeforeValidator(_megabytes)]
Duration = Annotated[float, BeforeValidator(_seconds)]
Variables = Annotated[dict[str, Scalar], BeforeValidator(_variables)]
Arguments = Annotated[list[Scalar], BeforeValidator(lambda text: shlex.split(text) if isinstance(text, str) else text)]
Texts = Annotated[list[Text], BeforeValidator(lambda text: [text] if isinstance(text, str) else text)]
Cpus = Annotated[float, Field(gt=0, strict=False)]


class Section(StrictModel):
    """A mapping in a task's settings. Unknown keys are kept, so that each can be refused or warned about."""

    model_config = ConfigDict(extra="allow")


class Build(Section):
    """A service's `build`."""

    context: Text = "."
    dockerfile: Text = "Dockerfile"
    args: Variables = {}
    target: Text | None = None


class HealthCheck(Section):
    """A service's `healthcheck`."""

    test: Text | list[Scalar] = []
    interval: Duration = 30
    timeout: Duration = 30
    start_period: Duration = 0
    retries: int = 3
    disable: bool = False


class Dependency(Section):
    """An entry of a service's `depends_on`."""

    condition: Literal["service_started", "service_healthy", "service_completed_successfully"] = "service_started"


class Mount(Section):
    """An entry of a service's `volumes`."""

    type: str = "volume"
    source: str = ""
    target: Text
    read_only: bool = False


class ComposeNetwork(Section):
    """An entry of a service's `networks`."""

    aliases: list[Text] = []


class ComposeLimits(Section):
    """The `limits` or `reservations` of a service's resources."""

    cpus: Cpus | None = None
    memory: Size | None = None


class ComposeResources(Section):
    """A service's `deploy.resources`."""

    limits: ComposeLimits = ComposeLimits()
    reservations: ComposeLimits = ComposeLimits()


class Deploy(Section):
    """A service's `deploy`."""

    resources: ComposeResources = ComposeResources()


class ComposeService(Section):
    """One service of a Compose file."""

    image: Text | None = None
    build: Annotated[Build, BeforeValidator(lambda x: {"context": x} if isinstance(x, str) else x)] | None = None
    platform: Text | None = None
    entrypoint: Arguments | None = None
    command: Arguments | None = None
    environment: Variables = {}
    user: Scalar | None = None
    working_dir: Annotated[str, Field(pattern=r"^/[^\x00]*$")] | None = None
    depends_on: Annotated[dict[str, Dependency], BeforeValidator(_by_name)] = {}
    healthcheck: HealthCheck = HealthCheck()
    volumes: list[Annotated[Mount, BeforeValidator(_mount)]] = []
    tmpfs: Texts = []
    container_name: Text | None = None
    hostname: Text | None = None
    links: list[Text] = []
    extra_hosts: Annotated[list[Text], BeforeValidator(_hosts)] = []
    networks: Annotated[dict[str, ComposeNetwork], BeforeValidator(_by_name)] = {}
    network_mode: Text = "bridge"
    deploy: Deploy = Deploy()
    cpus: Cpus | None = None
    mem_limit: Size | None = None


class ComposeFile(Section):
    """The top level of a Compose file."""

    services: Annotated[dict[str, ComposeService], BeforeValidator(_by_name)] = {}
    volumes: Annotated[dict[str, Section], BeforeValidator(_by_name)] = {}
    networks: Annotated[dict[str, Section], BeforeValidator(_by_name)] = {}
