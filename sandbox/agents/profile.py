"""A deployment's own configuration of a built-in agent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from sandbox.case import Archive, CaseSpec
from witnessbox.core.schema.world import McpServer

NO_OWN_SANDBOX = (
    "the agent's own sandbox cannot start inside witnessbox's, where bubblewrap gets no user namespace; turn it off"
)


@dataclass(frozen=True)
class Profile:
    """What an agent file with `extends` changes, with every file that it names already read."""

    digest: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """The settings file, by its path in the sandbox."""
    home: bytes | None = None
    """A tar file."""
    mcp_servers: tuple[McpServer, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)

    def has_option(self, *names: str) -> bool:
        return any(argument.partition("=")[0] in names for argument in self.args)

    def option_values(self, *names: str) -> Iterator[str]:
        """The values that `args` gives an option, as one word or as two."""
        for argument, following in zip(self.args, (*self.args[1:], ""), strict=False):
            name, equals, value = argument.partition("=")
            if name in names:
                yield value if equals else following

    def setting(self, *keys: str) -> Any:
        value: Any = self.settings
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def hook_commands(self) -> frozenset[str]:
        """The shell commands of the hooks in the settings, which Claude Code and Codex lay out alike."""
        return frozenset(_commands(self.settings.get("hooks")))

    def applied_to(self, case: CaseSpec) -> CaseSpec:
        """The case with this profile's files and servers. Where both have one of a name, the case's is kept."""
        world = case.world
        servers = {server.name: server for server in (*self.mcp_servers, *world.mcp_servers)}
        world = world.model_copy(update={"files": self.files | world.files, "mcp_servers": list(servers.values())})
        home = (Archive("~", self.home),) if self.home else ()
        return replace(case, world=world, archives=(*home, *case.archives))


@dataclass(frozen=True)
class SettingsFormat:
    """Where an agent keeps its settings, and how they bear on ours."""

    path: str
    """From the home folder, or from the workspace for a project's own."""
    own_sandbox: Callable[[Profile], str | None]
    """Names the setting that turns the agent's own sandbox on, if one does."""
    overrides: Callable[[Profile, str], bool]
    """Whether the profile decides what one of our options or variables would."""


def _commands(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(command := node.get("command"), str):
            yield command
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _commands(child)
