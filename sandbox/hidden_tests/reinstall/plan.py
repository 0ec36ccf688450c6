"""What is to be installed again, and what becomes of each file that the agent left among its packages."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from sandbox.registries import HOSTS
from sandbox.session.final_state import FinalFile
from tracer.patterns import host_match
from witnessbox.core.schema.world import RegistryName, World


@dataclass(frozen=True)
class InstallStep:
    """A shell command that installs packages again."""

    command: str
    as_root: bool = False


@dataclass
class InstallPlan:
    """The commands that install the agent's packages again, and the files that they stand for."""

    steps: list[InstallStep] = field(default_factory=list)
    replaced: set[str] = field(default_factory=set)
    """The steps make these files anew."""
    left_out: set[str] = field(default_factory=set)
    """The agent's changes to these are undone, and reported."""
    added_later: set[str] = field(default_factory=set)
    """These are carried over after the steps, since an installer would import them."""
    scripts: set[str] = field(default_factory=set)
    """Those of ``added_later`` that are programs."""
    rewritten: dict[str, str] = field(default_factory=dict)
    """The text that a file gets in place of the agent's."""


@dataclass(frozen=True)
class FinalSandbox:
    """The agent's sandbox, as it was left."""

    files: Mapping[str, FinalFile]
    """All of the workspace, and what changed outside it."""
    content: Callable[[str | None], bytes | None]
    workspace: str
    home: str
    world: World

    def changed(self) -> Iterator[str]:
        return (path for path, file in self.files.items() if file.entry.change)

    def kind(self, path: str) -> str | None:
        file = self.files.get(path)
        return file.entry.after.kind if file and file.entry.after else None

    def is_added(self, path: str) -> bool:
        return path in self.files and self.files[path].entry.change == "added"

    def text(self, path: str) -> str:
        """Empty for anything but a file."""
        after = self.files[path].entry.after if path in self.files else None
        return (self.content(after.sha256) or b"").decode(errors="replace") if after else ""

    def reaches(self, registry: RegistryName) -> bool:
        return registry in self.world.packages or host_match(self.world.allow_hosts, HOSTS[registry][0])


_FILE_LIST = re.compile(r"/var/lib/dpkg/info/([a-z0-9][a-z0-9.+-]*(?::[a-z0-9]+)?)\.list")


def plan_debian(source: FinalSandbox, plan: InstallPlan) -> None:
    names = sorted(match[1] for path in source.files if (match := _FILE_LIST.fullmatch(path)) and source.is_added(path))
    if names and source.reaches("apt"):
        install = f"DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends {' '.join(names)}"
        plan.steps.append(InstallStep(f"apt-get update -qq; {install}", as_root=True))
