"""What the two task formats share: their files, their image, and the list of what cannot be honoured."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from sandbox.archives import pack_folder
from sandbox.backends.docker.buildx import NO_BUILDX, find_buildx
from sandbox.case import ImageBuild
from sandbox.dockerfile import Dockerfile
from witnessbox.core.config.documents import Document, read_text
from witnessbox.core.config.problems import Problem, field_name
from witnessbox.core.errors import ConfigError
from witnessbox.suite.entries import Entry, PackedFolder, TaskSetup, digest_of
from witnessbox.suite.formats.compose_settings import Build
from witnessbox.suite.project import Project
from witnessbox.suite.samples import validate_sample

TESTS = "/tests"
CANNOT = "witnessbox cannot honour"
_CANARY = re.compile(r"\A(?:[ \t]*(?:(?=#)|(?=<!--.*-->[ \t]*$))(?=.*canary).*\n)*(?:[ \t]*\n)*", re.I | re.M)
_SUDO = re.compile(r"/etc/sudoers|\b(?:usermod|useradd|adduser|gpasswd)\b[^&;|]*\b(?:sudo|wheel)\b")
_FRONTEND_ARGUMENT = "BUILDKIT_SYNTAX"  # it does what a `# syntax` line does
_FULL_SUDO = re.compile(r"NOPASSWD:\s*ALL\b")
# Neither harness limits what a task leaves unset. A sandbox always has limits, so these are out of any task's reach.
_UNLIMITED = {"memory_mb": 1 << 20, "disk_mb": 1 << 20, "processes": 1 << 15, "capture_mb": 1 << 14}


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


def limits_of(*given: dict[str, Any]) -> dict[str, Any]:
    """A task's limits, merged from several sources. A later source wins."""
    return _UNLIMITED | {name: limit for limits in given for name, limit in limits.items() if limit}


def sandbox_user(user: str | int) -> str:
    """A Docker user, with one spelling for root."""
    return "root" if set(str(user).split(":")) <= {"root", "0"} else str(user)


@dataclass(frozen=True)
class TaskImage:
    """An image that a task builds, and what its Dockerfile sets."""

    build: ImageBuild
    path: Path
    dockerfile: Dockerfile
    user: str
    """As far as the Dockerfile tells."""
    has_entrypoint: bool


@dataclass
class Task:
    """A task folder that is being read, with the refusals and warnings found so far."""

    name: str
    folder: Path
    project: Project
    refusals: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    answers: tuple[str, ...] = ()
    """Names in the task's folder that a build gets only if its Dockerfile copies them."""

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

    def image_build(self, context: str, build: Build, timeout_s: float) -> TaskImage:
        context, name = posixpath.normpath(context), posixpath.normpath(build.dockerfile)
        path = self.file(f"{context}/{name}")
        if name.startswith(("/", "../")):
            raise ConfigError(f"{path}: {CANNOT} a Dockerfile outside its build context; move it there")
        dockerfile = Dockerfile(read_text(path))
        self.refusals += [f"{path}:{line}: {CANNOT} {what}" for line, what in dockerfile.unsupported()]
        if (features := list(dockerfile.buildkit_features())) and not find_buildx():
            self.refusals += [f"{path}:{line}: {what} {NO_BUILDX}" for line, what in features]
        if _FRONTEND_ARGUMENT in build.args:
            self.refusals.append(f"{path}: {CANNOT} the build argument {_FRONTEND_ARGUMENT}; remove it")
        if "\0" in "".join([*build.args, *build.args.values(), build.target or ""]):
            self.refusals.append(f"{path}: its build's `args` or `target` has a NUL character; remove it")
        stage = dockerfile.stage(build.args, build.target)
        left_out = self._uncopied_answers(dockerfile) if context == "." else set()
        is_ignored = self._ignored(context, name)
        packed = self.pack(context, lambda name: name in left_out or is_ignored(name))
        image = ImageBuild(packed, timeout_s, name, build.args, build.target)
        return TaskImage(image, path, dockerfile, sandbox_user(stage.user), stage.has_entrypoint)

    def grants_sudo(self, image: TaskImage | None, user: str) -> bool:
        """Whether the user gets `world.sudo`. The image's own sudo cannot work, so narrower rules are refused."""
        if image is None or user == "root":
            return False
        if image.dockerfile.lines_with(_FULL_SUDO):
            return True
        what = "these sudo rules: a user who is not root has all of sudo (NOPASSWD: ALL) or none"
        self.refusals += [f"{image.path}:{line}: {CANNOT} {what}" for line in image.dockerfile.lines_with(_SUDO)[-1:]]
        return False

    def _uncopied_answers(self, dockerfile: Dockerfile) -> set[str]:
        tops = {posixpath.normpath(f"./{source}").partition("/")[0] for source in dockerfile.sources()}
        if "." in tops and self.answers:
            self.warnings.append(f"{self.folder}: its image copies the whole task, so the agent may see the solution")
            return set()
        return {name for name in self.answers if not any(fnmatchcase(name, top) for top in tops)}

    def _ignored(self, context: str, dockerfile: str) -> Callable[[str], bool]:
        names = (f"{context}/{dockerfile}.dockerignore", f"{context}/.dockerignore")
        if not (name := next(filter(self.has, names), None)):
            return lambda name: False
        from docker.utils.build import exclude_paths

        lines = [line.strip() for line in read_text(self.file(name)).splitlines()]
        root = self.project.confine(self.folder / context, context)
        try:
            kept = exclude_paths(str(root), [line for line in lines if line and not line.startswith("#")], dockerfile)
        except re.error as error:
            raise ConfigError(f"{self.folder / name}: a pattern is not valid ({error.msg}); correct it") from None
        except OSError as error:
            raise ConfigError(f"{error.filename} cannot be read: {error.strerror}") from None
        needed = {*kept, *(parent.as_posix() for name in kept for parent in Path(name).parents)}
        return lambda name: name not in needed

    def entry(self, fields: dict[str, Any], setup: TaskSetup, fixture: PackedFolder | None = None) -> Entry:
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
        builds = [build for build in (setup.image_build, setup.verifier.image_build) if build]
        builds += setup.service_builds.values()
        settings = [[digest_of(each.context), each.dockerfile, each.arguments, each.target] for each in builds]
        verifier = [setup.verifier.allow_hosts, setup.verifier.image, setup.verifier.artifacts]
        digests["containers"] = digest_of(json.dumps([settings, verifier, setup.verifier.workspace, setup.tmpfs]))
        if setup.steps:
            digests["steps"] = digest_of(repr(setup.steps))
        if fixture:
            digests["cwd"] = fixture.digest
        return Entry(sample, written, needs_reward=bool(setup.reward_dir), digests=digests, fixture=fixture, task=setup)
