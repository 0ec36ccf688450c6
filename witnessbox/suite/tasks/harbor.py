"""A Harbor task as a sample. Terminal-Bench has used this format since its version 2."""

import posixpath
import shlex
from collections.abc import Iterator
from typing import Any

from sandbox.case import Archive
from tracer.documents import Document, read_text, read_toml
from tracer.errors import ConfigError
from tracer.parsing.problems import Problem, quoted
from tracer.recorder.patterns import is_within
from witnessbox.suite.entries import Entry, Packed, TaskSetup
from witnessbox.suite.tasks.harbor_settings import EnvironmentSection, TaskSettings
from witnessbox.suite.tasks.task import (
    CANNOT,
    TESTS,
    Dockerfile,
    Task,
    is_idle_service_setting,
    labels_of,
    sandbox_user,
    without_canary,
)
from witnessbox.suite.variables import expand_variables

REWARD_DIR = "/logs/verifier"
_UNSUPPORTED = {
    ("environment", "gpus"): "GPUs",
    ("environment", "gpu_types"): "GPUs",
    ("environment", "tpu"): "TPUs",
    ("environment", "mcp_servers"): "MCP servers for the agent",
    ("environment", "skills_dir"): "skills kept in the image; use --skill",
    ("environment", "healthcheck"): "a health check, since nothing starts before the agent",
    ("verifier", "environment"): "a verifier with an environment of its own",
    ("verifier", "collect"): "commands that collect artifacts",
}


def read_harbor_task(task: Task) -> Entry:
    path = task.folder / "task.toml"
    document = read_toml(task.file("task.toml")) if task.has("task.toml") else Document(path, "", {})
    settings = document.validate(TaskSettings)
    if document.value.get("steps"):
        raise document.error([Problem(("steps",), f"{CANNOT} a task of several steps")])
    environment, verifier = settings.environment, settings.verifier
    task.compose_service("environment", "main", is_idle_service_setting)
    builds = task.has("environment/Dockerfile")
    if not builds and not environment.docker_image:
        raise ConfigError(f"{task.folder}: has no image; add environment/Dockerfile, or `docker_image` in task.toml")
    user_is_set = settings.agent.user is not None and verifier.user is not None
    image = task.dockerfile("environment/Dockerfile", user_is_set=user_is_set) if builds else Dockerfile()
    user = image.user if settings.agent.user is None else sandbox_user(settings.agent.user) or "root"
    baseline = environment.hosts(["*"] if environment.allow_internet else [])

    task.refuse(document, [*_unsupported(settings), *_phase_problems(settings, user, image, baseline)])
    task.warnings += document.describe(_unknown(settings))
    if verifier.environment_mode == "separate":
        task.refuse(document, _separate_problems(task, settings, environment.workdir or image.workdir))
    world = {
        **({"image": environment.docker_image} if environment.docker_image else {}),
        "user": user,
        "env": _variables(task, document, "environment", environment.env),
        "allow_hosts": settings.agent.hosts(baseline),
        "timeout_s": settings.agent.timeout_sec,
        "limits": _limits(environment),
    }
    fields = {
        "prompt": without_canary(read_text(task.file("instruction.md"))),
        **labels_of(settings.metadata),
        "world": world,
        "hidden_tests": {
            "command": _verifier_command(task),
            "shared": verifier.environment_mode == "shared",
            "timeout_s": verifier.timeout_sec,
        },
    }
    setup = TaskSetup(
        environment.workdir,
        None if environment.docker_image else task.image_build("environment", environment.build_timeout_sec),
        (Archive(TESTS, task.pack("tests")),),
        REWARD_DIR,
        _variables(task, document, "verifier", verifier.env),
    )
    # With nothing to build, Harbor copies environment/ into the working directory.
    copied = task.has("environment") and not builds and not task.has("environment/docker-compose.yaml")
    return task.entry(fields, setup, Packed.of(task.pack("environment")) if copied else None)


def _unsupported(settings: TaskSettings) -> Iterator[Problem]:
    for (section, key), what in _UNSUPPORTED.items():
        if getattr(settings, section).model_extra.get(key):
            yield Problem((section, key), f"{CANNOT} {what}")
    if settings.environment.os.lower() != "linux":
        yield Problem(("environment", "os"), f"{CANNOT} {quoted(settings.environment.os)}: a sandbox is Linux")
    for key in ("schema_version", "version"):
        if (version := getattr(settings, key)) and version.partition(".")[0] != "1":
            yield Problem((key,), f"{CANNOT} version {quoted(version)}: it reads version 1 of the format")


def _unknown(settings: TaskSettings) -> Iterator[Problem]:
    for section in ("environment", "agent", "verifier"):
        for key in getattr(settings, section).model_extra:
            if (section, key) not in _UNSUPPORTED:
                yield Problem((section, key), "is not a setting that witnessbox knows, and is ignored")


def _phase_problems(settings: TaskSettings, user: str, image: Dockerfile, baseline: list[str]) -> Iterator[Problem]:
    """The agent and the verifier share one user and one network policy."""
    agent, verifier = settings.agent, settings.verifier
    if agent.user is not None and not sandbox_user(agent.user):
        yield Problem(("agent", "user"), f"{CANNOT} user {quoted(agent.user)}: a sandbox runs as root or as agent")
    elif sandbox_user(image.user if verifier.user is None else verifier.user) != user:
        yield Problem(("verifier", "user"), f"{CANNOT} a verifier whose user is not the agent's, {user}")
    if agent.hosts(baseline) != verifier.hosts(baseline):
        section = "verifier" if verifier.network_mode else "agent"
        yield Problem((section, "network_mode"), f"{CANNOT} one network policy for the agent and another for the tests")
    for section in ("environment", "agent"):
        for index, host in enumerate(getattr(settings, section).allowed_hosts):
            if "/" in host:
                yield Problem((section, "allowed_hosts", index), f"{CANNOT} a range of addresses; name the hosts")


def _separate_problems(task: Task, settings: TaskSettings, workdir: str | None) -> Iterator[Problem]:
    """A fresh sandbox has the agent's image and final working directory, and nothing else."""
    if task.has("tests/Dockerfile"):
        yield Problem(("verifier", "environment_mode"), f"{CANNOT} tests/Dockerfile, an image for the verifier alone")
    for index, artifact in enumerate(settings.artifacts):
        source = artifact if isinstance(artifact, str) else artifact.source
        if not workdir or not is_within(posixpath.normpath(posixpath.join(workdir, source)), workdir.rstrip("/")):
            yield Problem(("artifacts", index), f"{CANNOT} {quoted(source)}, which is outside the working directory")


def _variables(task: Task, document: Document, section: str, written: dict[str, str]) -> dict[str, str]:
    """The host's variables stay on the host, so a reference to one takes its default."""
    variables = {}
    for name, value in written.items():
        try:
            variables[name] = expand_variables(value, {})
        except ValueError:
            message = f"{CANNOT} {quoted(value)}: a task gets no variable from the host; write a value or a default"
            task.refuse(document, [Problem((section, "env", name), message)])
    return variables


def _limits(environment: EnvironmentSection) -> dict[str, Any]:
    limits = {
        "cpus": environment.cpus,
        "memory_mb": environment.memory_mb or environment.memory,
        "disk_mb": environment.storage_mb or environment.storage,
    }
    return {name: limit for name, limit in limits.items() if limit}


def _verifier_command(task: Task) -> str:
    """Through its interpreter, since a checkout often loses the executable bit."""
    first_line = read_text(task.file("tests/test.sh")).partition("\n")[0]
    interpreter = first_line[2:].strip().split(maxsplit=1) if first_line.startswith("#!") else []
    return shlex.join([*(interpreter or ["bash"]), f"{TESTS}/test.sh"])
