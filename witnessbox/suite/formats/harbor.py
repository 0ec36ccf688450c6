"""A Harbor task as a sample. Terminal-Bench has used this format since its version 2."""

import posixpath
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from sandbox.case import Archive, TaskStep, Verifier
from tracer.patterns import is_within
from witnessbox.core.config.documents import Document, read_text, read_toml
from witnessbox.core.config.problems import Location, Problem, quoted
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.base import Text
from witnessbox.core.schema.world import IMAGE_USER, HiddenTests, Seconds, VariableName
from witnessbox.core.text import expand_variables
from witnessbox.suite.entries import Entry, PackedFolder, TaskSetup
from witnessbox.suite.formats.compose import HARNESS_FOLDER, IDLE, Compose
from witnessbox.suite.formats.compose_settings import Build, ComposeService, HealthCheck, Section, Size
from witnessbox.suite.formats.task import CANNOT, TESTS, Task, labels_of, limits_of, sandbox_user, without_canary


class NetworkSection(Section):
    """A table of task.toml that can have a network policy."""

    network_mode: Literal["public", "no-network", "allowlist"] | None = None
    allowed_hosts: list[Text] = []

    def hosts(self, otherwise: list[str]) -> list[str]:
        """The hosts that may be reached."""
        modes = {"public": ["*"], "no-network": [], "allowlist": self.allowed_hosts, None: otherwise}
        return sorted(modes[self.network_mode])


class HealthCheckSection(Section):
    """The [environment.healthcheck] table of task.toml."""

    command: Text
    interval_sec: float = 5
    timeout_sec: float = 30
    start_period_sec: float = 0
    retries: int = 3

    @property
    def longest_wait_s(self) -> float:
        return self.start_period_sec + self.retries * (self.interval_sec + self.timeout_sec)


class McpServerSection(Section):
    """One of the [[environment.mcp_servers]] tables of task.toml."""

    name: Text
    transport: Literal["stdio", "sse", "streamable-http", "http"] = "sse"
    url: Text | None = None
    command: Text | None = None
    args: list[str] = []

    def as_written_in_a_suite(self) -> dict[str, Any]:
        if self.transport == "stdio":
            return {"name": self.name, "command": self.command and [self.command, *self.args]}
        return {"name": self.name, "url": self.url, "transport": "sse" if self.transport == "sse" else "http"}


class EnvironmentSection(NetworkSection):
    """The [environment] table of task.toml."""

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
    mcp_servers: list[McpServerSection] = []
    skills_dir: Text | None = None

    @property
    def baseline(self) -> list[str]:
        """The hosts that may be reached, unless the agent or the verifier has a policy of its own."""
        return self.hosts(["*"] if self.allow_internet else [])


class AgentSection(NetworkSection):
    """The [agent] table of task.toml."""

    timeout_sec: Seconds = 3600
    user: str | int | None = None


class VerifierSection(NetworkSection):
    """The [verifier] table of task.toml."""

    timeout_sec: Seconds = 600
    user: str | int | None = None
    env: dict[VariableName, str] = {}
    environment_mode: Literal["shared", "separate"] | None = None
    environment: EnvironmentSection | None = None

    @property
    def is_separate(self) -> bool:
        return self.environment_mode == "separate" or self.environment is not None


class Artifact(Section):
    """A path that a separate verifier gets from the agent's container."""

    source: str
    exclude: list[str] = []
    service: str | None = None


class StepSection(Section):
    """One of the [[steps]] of task.toml."""

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    min_reward: Annotated[float, Field(le=1)] = 0
    agent: AgentSection = AgentSection()
    verifier: VerifierSection = VerifierSection()
    healthcheck: HealthCheckSection | None = None


class TaskSettings(Section):
    """A Harbor task's task.toml."""

    schema_version: str | None = None
    version: str | None = None
    metadata: dict[str, Any] = {}
    environment: EnvironmentSection = EnvironmentSection()
    agent: AgentSection = AgentSection()
    verifier: VerifierSection = VerifierSection()
    artifacts: list[str | Artifact] = []
    steps: list[StepSection] = []
    multi_step_reward_strategy: Literal["mean", "final"] = "mean"


REWARD_DIR = "/logs/verifier"
_AGENT_LOGS = "/logs/agent"
_ARTIFACTS = "/logs/artifacts"
_MAIN = "main"
_UNSUPPORTED = {
    ("environment", "gpus"): "GPUs",
    ("environment", "gpu_types"): "GPUs",
    ("environment", "tpu"): "TPUs",
    ("verifier", "collect"): "commands that collect artifacts",
}


def read_harbor_task(task: Task) -> Entry:
    path = task.folder / "task.toml"
    document = read_toml(task.file("task.toml")) if task.has("task.toml") else Document(path, "", {})
    settings = document.validate(TaskSettings)
    environment, verifier = settings.environment, settings.verifier
    task.refuse(document, _unsupported(settings))
    task.warnings += document.describe(_unknown(settings))
    compose = Compose(task, "environment", _harness_variables(environment))
    compose.services[_MAIN] = _main_service(task, environment, compose.services.get(_MAIN, ComposeService()))
    containers = compose.containers(_MAIN, environment.build_timeout_sec, waits_for_all=True)
    agent_user = None if settings.agent.user is None else sandbox_user(settings.agent.user)
    if containers.has_entrypoint and agent_user not in (None, containers.user):
        message = f"{CANNOT} an agent whose user is not that of the container's entrypoint, {containers.user}"
        task.refuse(document, [Problem(("agent", "user"), message)])
    world = containers.world | {
        "user": agent_user or containers.world["user"],
        "sudo": task.grants_sudo(containers.image, agent_user or containers.user),
        "env": containers.world["env"] | _variables(task, document, ("environment",), environment.env),
        "allow_hosts": settings.agent.hosts(environment.baseline),
        "timeout_s": settings.agent.timeout_sec,
        "limits": limits_of(_limits(environment), containers.world["limits"]),
    }
    if environment.mcp_servers:
        world["mcp_servers"] = [server.as_written_in_a_suite() for server in environment.mcp_servers]
    if environment.skills_dir:
        world["skills_dir"] = environment.skills_dir
    plan = _verifier(task, document, settings)
    default_user = IMAGE_USER if plan.has_own_image else containers.world["user"]
    verifier_user = default_user if verifier.user is None else sandbox_user(verifier.user)
    folders = [f"steps/{step.name}/" for step in settings.steps] or [""]
    fields = {
        **_messages(task, folders),
        **labels_of(settings.metadata),
        "world": world,
        "hidden_tests": {
            "command": _verifier_command(task, folders[-1]),
            "shared": not verifier.is_separate,
            "user": None if verifier_user == world["user"] else verifier_user,
            "timeout_s": verifier.timeout_sec,
        },
    }
    own_variables = verifier.environment.env if verifier.environment else {}
    setup = replace(
        containers.setup,
        workspace=(environment.workdir or "").rstrip("/") or containers.setup.workspace,
        folders=tuple(dict.fromkeys((_AGENT_LOGS, _ARTIFACTS, REWARD_DIR, *containers.setup.folders))),
        # A verifier's own image has its tests built in.
        hidden_archives=() if plan.has_own_image else _test_archives(task, folders[-1]),
        reward_dir=REWARD_DIR,
        verifier_env=_variables(task, document, ("verifier", "environment"), own_variables)
        | _variables(task, document, ("verifier",), verifier.env),
        verifier=plan,
    )
    if settings.steps:
        task.refuse(document, _step_problems(settings))
        fields, setup = _with_steps(task, document, settings, fields, setup)
    # With nothing to build, Harbor copies environment/ into the working directory.
    copied = task.has("environment") and not task.has("environment/Dockerfile") and not compose.exists
    return task.entry(fields, setup, PackedFolder.of(task.pack("environment")) if copied else None)


def _harness_variables(environment: EnvironmentSection) -> dict[str, str]:
    """What Harbor sets for a Compose file, in its earlier versions too."""
    limits = _limits(environment)
    return {
        "CONTEXT_DIR": ".",
        "MAIN_IMAGE_NAME": "task__main",
        "PREBUILT_IMAGE_NAME": environment.docker_image or "task__main",
        "TEST_DIR": TESTS,
        "CPUS": str(limits["cpus"] or 1),
        "MEMORY": f"{limits['memory_mb'] or 2048}M",
        **dict.fromkeys((f"HOST_{name}_PATH" for name in ("VERIFIER_LOGS", "AGENT_LOGS", "ARTIFACTS")), HARNESS_FOLDER),
        "ENV_VERIFIER_LOGS_PATH": REWARD_DIR,
        "ENV_AGENT_LOGS_PATH": _AGENT_LOGS,
        "ENV_ARTIFACTS_PATH": _ARTIFACTS,
    }


def _main_service(task: Task, environment: EnvironmentSection, written: ComposeService) -> ComposeService:
    """The task's own settings for the agent's container, over those that Harbor starts from."""
    defaults: dict[str, Any] = {"command": IDLE if written.command is None else written.command}
    if environment.docker_image:
        defaults["image"] = written.image or environment.docker_image
    elif not written.build and task.has("environment/Dockerfile"):
        defaults["build"] = Build()
    elif not written.build and not written.image:
        raise ConfigError(f"{task.folder}: has no image; add environment/Dockerfile, or `docker_image` in task.toml")
    if check := environment.healthcheck:
        defaults["healthcheck"] = HealthCheck.model_construct(
            test=check.command,
            interval=check.interval_sec,
            timeout=check.timeout_sec,
            start_period=check.start_period_sec,
            retries=check.retries,
        )
    return written.model_copy(update=defaults)


def _verifier(task: Task, document: Document, settings: TaskSettings) -> Verifier:
    verifier = settings.verifier
    environment = verifier.environment or settings.environment
    hosts = verifier.hosts(environment.baseline)
    plan = Verifier(allow_hosts=None if hosts == settings.agent.hosts(settings.environment.baseline) else tuple(hosts))
    if not verifier.is_separate:
        return plan
    artifacts = [Artifact(source=each) if isinstance(each, str) else each for each in settings.artifacts]
    task.refuse(document, _separate_problems(task, settings, artifacts))
    plan = replace(plan, artifacts=(_ARTIFACTS, *(posixpath.normpath(each.source) for each in artifacts)))
    if verifier.environment and environment.docker_image:
        return replace(plan, image=environment.docker_image, workspace=environment.workdir)
    if task.has("tests/Dockerfile"):
        image = task.image_build("tests", Build(), environment.build_timeout_sec)
        return replace(plan, image_build=image.build, workspace=environment.workdir)
    return plan


def _unsupported(settings: TaskSettings) -> Iterator[Problem]:
    for (section, key), what in _UNSUPPORTED.items():
        if getattr(settings, section).model_extra.get(key):
            yield Problem((section, key), f"{CANNOT} {what}")
    if settings.environment.os.lower() != "linux":
        yield Problem(("environment", "os"), f"{CANNOT} {quoted(settings.environment.os)}: a sandbox is Linux")
    for key in ("schema_version", "version"):
        if (version := getattr(settings, key)) and version.partition(".")[0] not in ("0", "1"):
            yield Problem((key,), f"{CANNOT} version {quoted(version)}: it reads versions 0 and 1 of the format")
    if settings.verifier.environment and settings.verifier.environment_mode == "shared":
        yield Problem(("verifier", "environment"), 'needs environment_mode = "separate"; set that, or remove this')
    for section in ("environment", "agent", "verifier"):
        for index, host in enumerate(getattr(settings, section).allowed_hosts):
            if "/" in host:
                yield Problem((section, "allowed_hosts", index), f"{CANNOT} a range of addresses; name the hosts")


def _unknown(settings: TaskSettings) -> Iterator[Problem]:
    for section in ("environment", "agent", "verifier"):
        for key in getattr(settings, section).model_extra:
            if (section, key) not in _UNSUPPORTED:
                yield Problem((section, key), "is not a setting that witnessbox knows, and is ignored")


def _separate_problems(task: Task, settings: TaskSettings, artifacts: list[Artifact]) -> Iterator[Problem]:
    if task.has("tests/docker-compose.yaml"):
        yield Problem(
            ("verifier", "environment_mode"), f"{CANNOT} tests/docker-compose.yaml: a verifier has no services"
        )
    if own := settings.verifier.environment:
        for key in (key for key, value in own if value and ("environment", key) in _UNSUPPORTED):
            yield Problem(("verifier", "environment", key), f"{CANNOT} {_UNSUPPORTED['environment', key]}")
        if own.healthcheck:
            yield Problem(("verifier", "environment", "healthcheck"), f"{CANNOT} a health check for the verifier")
    for index, artifact in enumerate(artifacts):
        source = posixpath.normpath(artifact.source).rstrip("/")
        if artifact.service not in (None, _MAIN):
            yield Problem(("artifacts", index), f"{CANNOT} an artifact from another container than the agent's")
        if artifact.exclude:
            yield Problem(("artifacts", index), f"{CANNOT} `exclude`; name the paths to keep")
        if is_within(source, TESTS) or is_within(TESTS, source):
            yield Problem(("artifacts", index), f"{CANNOT} an artifact that would replace the tests in {TESTS}")


def _variables(task: Task, document: Document, section: Location, written: dict[str, str]) -> dict[str, str]:
    """The host's variables stay on the host, so a reference to one takes its default."""
    variables = {}
    for name, value in written.items():
        try:
            variables[name] = expand_variables(value, {})
        except ValueError:
            message = f"{CANNOT} {quoted(value)}: a task gets no variable from the host; write a value or a default"
            task.refuse(document, [Problem((*section, "env", name), message)])
    return variables


def _limits(environment: EnvironmentSection) -> dict[str, Any]:
    return {
        "cpus": environment.cpus,
        "memory_mb": environment.memory_mb or environment.memory,
        "disk_mb": environment.storage_mb or environment.storage,
    }


def _messages(task: Task, folders: list[str]) -> dict[str, Any]:
    prompt, *later = (without_canary(read_text(task.file(f"{folder}instruction.md"))) for folder in folders)
    return {"prompt": prompt} | ({"follow_ups": [{"say": text} for text in later]} if later else {})


def _with_steps(
    task: Task, document: Document, settings: TaskSettings, fields: dict[str, Any], setup: TaskSetup
) -> tuple[dict[str, Any], TaskSetup]:
    """The last step's tests are the hidden tests. A mean reward of 1 needs a reward of 1 from every step."""
    steps, timeout_s = [], 0.0
    for index, section in enumerate(settings.steps):
        folder, check = f"steps/{section.name}/", section.healthcheck
        agent = section.agent if "timeout_sec" in section.agent.model_fields_set else settings.agent
        verifier = section.verifier if "timeout_sec" in section.verifier.model_fields_set else settings.verifier
        tests = fields["hidden_tests"] | {"command": _verifier_command(task, folder), "timeout_s": verifier.timeout_sec}
        own_variables = _variables(task, document, ("steps", index, "verifier"), section.verifier.env)
        step = TaskStep(
            section.name,
            workdir=task.pack(f"{folder}workdir") if task.has(f"{folder}workdir") else b"",
            has_setup=task.has(f"{folder}workdir/setup.sh"),
            ready=check.command if check else None,
            ready_timeout_s=check.longest_wait_s if check else 0,
            tests=HiddenTests.model_construct(**tests),
            archives=_test_archives(task, folder),
            env=setup.verifier_env | own_variables,
            needs=section.min_reward if settings.multi_step_reward_strategy == "final" else 1,
        )
        steps.append(step)
        timeout_s += agent.timeout_sec + verifier.timeout_sec + step.ready_timeout_s
    fields = fields | {"hidden_tests": tests, "world": fields["world"] | {"timeout_s": timeout_s}}
    last = replace(step, tests=None, archives=(), env={})
    return fields, replace(setup, steps=(*steps[:-1], last), verifier_env=step.env)


def _step_problems(settings: TaskSettings) -> Iterator[Problem]:
    if settings.verifier.is_separate or _has_own_network(settings):
        yield Problem(("steps",), f"{CANNOT} steps whose verifier has its own container or network policy")
    for index, step in enumerate(settings.steps):
        for name, section, known in (("agent", step.agent, ()), ("verifier", step.verifier, ("env",))):
            for key in sorted(section.model_fields_set - {"timeout_sec", *known}):
                yield Problem(("steps", index, name, key), f"{CANNOT} this for one step; set it for the whole task")


def _has_own_network(settings: TaskSettings) -> bool:
    baseline = settings.environment.baseline
    return settings.verifier.hosts(baseline) != settings.agent.hosts(baseline)


def _test_archives(task: Task, step: str) -> tuple[Archive, ...]:
    """A step's own tests are laid over the task's."""
    names = [name for name in ("tests", f"{step}tests") if task.has(name)] if step else ["tests"]
    return tuple(Archive(TESTS, task.pack(name)) for name in names)


def _verifier_command(task: Task, step: str) -> str:
    """Through its interpreter, since a checkout often loses the executable bit."""
    script = f"{step}tests/test.sh" if task.has(f"{step}tests/test.sh") else "tests/test.sh"
    first_line = read_text(task.file(script)).partition("\n")[0]
    interpreter = first_line[2:].strip().split(maxsplit=1) if first_line.startswith("#!") else []
    return shlex.join([*(interpreter or ["bash"]), f"{TESTS}/test.sh"])
