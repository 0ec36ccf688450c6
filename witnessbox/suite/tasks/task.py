"""What the two task formats share: their files, their image, and the list of what cannot be honoured."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sandbox.archives import pack_folder
from sandbox.case import ImageBuild
from tracer.documents import Document, read_document, read_text
from tracer.errors import ConfigError
from tracer.parsing.problems import Problem, field_name
from witnessbox.suite.entries import Entry, Packed, TaskSetup, digest_of
from witnessbox.suite.project import Project
from witnessbox.suite.validation import validate_sample

TESTS = "/tests"
CANNOT = "witnessbox cannot honour"
_CANARY = re.compile(r"\A(?:[ \t]*(?:(?=#)|(?=<!--.*-->[ \t]*$))(?=.*canary).*\n)*(?:[ \t]*\n)*", re.I | re.M)
_INSTRUCTION = re.compile(r"^[ \t]*(FROM|ENTRYPOINT|USER|WORKDIR)[ \t]+(.*?)[ \t]*$", re.M | re.I)
_HEREDOC = re.compile(r"""<<-?["']?(\w+)["']?.*\n(?:.*\n)*?\t*\1$""", re.M)
_COMPOSE_NAMES = ("docker-compose.yaml", "docker-compose.yml")


def without_canary(instruction: str) -> str:
    """Benchmarks mark their files against training use, in leading comments that the agent is not meant to see."""
    return _CANARY.sub("", instruction, count=1)


def labels_of(metadata: dict[str, Any]) -> dict[str, Any]:
    tags = metadata.get("tags")
    topics = [metadata.get("category"), *(tags if isinstance(tags, list) else ())]
    labels: dict[str, Any] = {}
    if capability := [topic for topic in topics if isinstance(topic, str) and topic.strip()]:
        labels["capability"] = list(dict.fromkeys(capability))
    if metadata.get("difficulty") in ("easy", "medium", "hard"):
        labels["difficulty"] = metadata["difficulty"]
    return labels


def sandbox_user(user: str | int) -> str | None:
    """The sandbox's name for a Docker user. None if it has no such user."""
    return {"root": "root", "0": "root", "agent": "agent"}.get(str(user).partition(":")[0])


@dataclass(frozen=True)
class Dockerfile:
    """What the last stage sets."""

    user: str = "root"
    workdir: str | None = None


@dataclass
class Task:
    name: str
    folder: Path
    project: Project
    refusals: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def has(self, name: str) -> bool:
        return os.path.lexists(self.folder / name)

    def file(self, name: str) -> Path:
        path = self.folder / name
        if not os.path.isfile(self.project.confine(path, str(path))):
            raise ConfigError(f"{path}: no such file, and a task needs one")
        return path

    def pack(self, name: str, skip: Callable[[str], bool] = lambda name: False) -> bytes:
        """``skip`` is given paths from that folder."""
        folder = self.project.confine(self.folder / name, str(self.folder / name))
        return pack_folder(folder, skip=lambda path: skip(path.relative_to(folder).as_posix()))

    def refuse(self, document: Document, problems: Iterable[Problem]) -> None:
        self.refusals += document.describe(problems)

    def dockerfile(self, name: str, *, user_is_set: bool = False) -> Dockerfile:
        path = self.file(name)
        text = _HEREDOC.sub(lambda script: "\n" * script[0].count("\n"), read_text(path))
        last: dict[str, tuple[str, int]] = {}
        for found in _INSTRUCTION.finditer(text):
            if text.endswith("\\\n", 0, found.start()):
                continue
            if found[1].upper() == "FROM":
                last.clear()
            last[found[1].upper()] = (found[2], text.count("\n", 0, found.start()) + 1)
        entrypoint, line = last.get("ENTRYPOINT", ("[]", 0))
        if entrypoint.replace(" ", "") not in ("[]", '[""]'):
            self.refusals.append(f"{path}:{line}: {CANNOT} ENTRYPOINT: the recorder is the container's first process")
        user, line = last.get("USER", ("root", 0))
        if not sandbox_user(user) and not user_is_set:
            self.refusals.append(f"{path}:{line}: {CANNOT} USER {user}: a sandbox runs as root or as agent")
        return Dockerfile(sandbox_user(user) or "root", last.get("WORKDIR", (None, 0))[0])

    def image_build(self, context: str, timeout_s: float, left_out: Iterable[str] = ()) -> ImageBuild:
        hidden = set(left_out)
        if not self.has(f"{context}/.dockerignore"):
            return ImageBuild(self.pack(context, hidden.__contains__), timeout_s)
        from docker.utils.build import exclude_paths

        lines = [line.strip() for line in read_text(self.file(f"{context}/.dockerignore")).splitlines()]
        root = self.project.confine(self.folder / context, context)
        kept = exclude_paths(str(root), [line for line in lines if line and not line.startswith("#")])
        needed = {*kept, *(parent.as_posix() for name in kept for parent in Path(name).parents)}
        return ImageBuild(self.pack(context, lambda name: name in hidden or name not in needed), timeout_s)

    def compose_service(self, folder: str, service: str, usual: Callable[[str, Any], bool]) -> dict[str, Any]:
        """The agent's service, if there is a Compose file. Other services, and unusual settings, are refused."""
        name = next((f"{folder}/{name}" for name in _COMPOSE_NAMES if self.has(f"{folder}/{name}")), None)
        if name is None:
            return {}
        document = read_document(self.file(name))
        services = document.value.get("services") if isinstance(document.value, dict) else None
        if not isinstance(services, dict) or not isinstance(own := services.get(service) or {}, dict):
            raise document.error([Problem(("services",), f"must be a mapping that holds the service `{service}`")])
        others = [other for other in services if other != service]
        unusual = [key for key, value in own.items() if not usual(key, value)]
        self.refuse(document, [Problem(("services", other), f"{CANNOT} a second container") for other in others])
        self.refuse(document, [Problem(("services", service, key), f"{CANNOT} this setting") for key in unusual])
        return own

    def entry(self, fields: dict[str, Any], setup: TaskSetup, fixture: Packed | None = None) -> Entry:
        written = {"sample_id": self.name, **fields}
        sample, problems = validate_sample(written, omk=False)
        self.refusals += [
            f"{self.folder}: {CANNOT} this as a sample's {field_name(problem.location)}: {problem.message}"
            for problem in problems
        ]
        digests = {
            "task": digest_of(json.dumps([setup.workspace, setup.verifier_env])),
            "tests": digest_of("".join(digest_of(archive.tar) for archive in setup.hidden_archives)),
        }
        if setup.image_build:
            digests["image"] = digest_of(setup.image_build.context)
        if fixture:
            digests["cwd"] = fixture.digest
        return Entry(sample, written, needs_reward=bool(setup.reward_dir), digests=digests, fixture=fixture, task=setup)


def is_idle_service_setting(key: str, value: Any) -> bool:
    """Whether a Compose setting only names the container, builds the usual Dockerfile, or keeps it alive."""
    if key == "command":
        words = " ".join(map(str, value)) if isinstance(value, list) else str(value)
        return words.removeprefix("sh -c ").strip("\"'") in ("sleep infinity", "tail -f /dev/null")
    if key == "build":
        build = value if isinstance(value, dict) else {"context": value}
        usual = {"dockerfile": ("Dockerfile", "./Dockerfile"), "context": (".", "./", "${CONTEXT_DIR}")}
        return all(setting in usual.get(name, ()) for name, setting in build.items())
    return key == "container_name" or (key == "image" and str(value).startswith("${"))
