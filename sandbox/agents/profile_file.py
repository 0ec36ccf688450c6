"""Reads an agent file that `extends` a built-in agent."""

import hashlib
import json
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, RootModel, StringConstraints, ValidationError

from sandbox.agents.base import Agent, Package
from sandbox.agents.profile import NO_OWN_SANDBOX, Profile
from sandbox.archives import pack_folder
from witnessbox.core.config.documents import Document, has_ending, read_document, read_toml
from witnessbox.core.config.problems import Problem
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.base import StrictModel
from witnessbox.core.schema.world import Argument, McpServer, McpServers, SandboxPath, VariableName

AgentName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
_GATEWAY_VARIABLES = (
    *("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
)


class ProfileFile(StrictModel):
    """An agent file that takes a built-in agent and configures it as it is deployed."""

    schema_version: Literal["witnessbox.agent/v1"] = Field("witnessbox.agent/v1", alias="schemaVersion")
    extends: Literal["claude-code", "codex", "mini-swe-agent"]
    name: AgentName | None = None
    """By default, the name of this file without its ending."""
    version: Annotated[str, StringConstraints(pattern=r"^[\w.+!]+$")] | None = None
    """Of the PyPI package that holds the agent. For Claude Code that is claude-agent-sdk."""
    settings: SandboxPath | None = None
    """A file in this file's folder: Claude Code's settings.json, Codex's config.toml, or mini-swe-agent's YAML."""
    home: SandboxPath | None = None
    """A folder in this file's folder, which is copied to the agent's home."""
    mcp_servers: McpServers = []
    args: list[Argument] = []
    """Added to the agent's command line."""
    env: dict[VariableName, Argument] = {}


class _TomlServer(BaseModel):
    command: str | None = None
    args: list[str] = []
    url: str | None = None
    enabled: bool = True
    env: dict[str, str] = {}


class _TomlServers(BaseModel):
    mcp_servers: dict[str, _TomlServer] = {}


def load_profile(document: Document, written: ProfileFile, adapter: Agent) -> Agent:
    """A copy of the built-in agent's adapter, with the profile's name, version and configuration."""
    home = _inside(document, "home", written.home) if written.home else None
    if home and not home.is_dir():
        raise document.error([Problem(("home",), f"{home} is not a folder")])
    settings = _read_settings(document, written, adapter, home)
    assert adapter.settings_format is not None
    profile = Profile(
        settings=settings.validate(RootModel[dict[str, Any]]).root if settings else {},
        files={f"~/{adapter.settings_format.path}": settings.text} if settings else {},
        home=pack_folder(home) if home else None,
        mcp_servers=(*(_servers_in(settings) if settings else ()), *written.mcp_servers),
        args=tuple(written.args),
        env=written.env,
    )
    if problems := list(_problems(written, adapter, profile)):
        raise document.error(problems)
    parts = [written.model_dump(exclude_defaults=True), profile.files, hashlib.sha256(profile.home or b"").hexdigest()]
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
    agent = copy(adapter)
    # Adapters are frozen, and hold these on their class.
    vars(agent).update(name=written.name or document.path.stem, profile=replace(profile, digest=f"sha256:{digest}"))
    if written.version not in (None, adapter.version):
        vars(agent).update(_other_version(adapter, str(written.version)))
    return agent


def _inside(document: Document, key: str, name: str) -> Path:
    folder = document.path.parent.resolve()
    path = (folder / name).resolve()
    if not path.is_relative_to(folder):
        raise document.error([Problem((key,), f"{name} is outside {folder}; copy it there")])
    return path


def _read_settings(document: Document, written: ProfileFile, adapter: Agent, home: Path | None) -> Document | None:
    """The file that `settings` names, or else the one that the home folder holds."""
    assert adapter.settings_format is not None
    usual = adapter.settings_format.path
    name = f"{written.home}/{usual}" if home and (home / usual).exists() else None
    if name and written.settings and _inside(document, "home", name) != _inside(document, "settings", written.settings):
        raise document.error([Problem(("settings",), f"would replace {name}; keep one of the two")])
    if not (name := written.settings or name):
        return None
    path, ending = _inside(document, "settings", name), Path(usual).suffix
    if not has_ending(path, ending):
        raise document.error([Problem(("settings",), f"{adapter.name} takes a {ending} file")])
    try:
        return read_toml(path) if ending == ".toml" else read_document(path)
    except ConfigError as error:
        raise document.error([Problem(("settings",), str(error))]) from None


def _servers_in(settings: Document) -> Iterator[McpServer]:
    """Codex's config.toml can name servers too."""
    for name, entry in settings.validate(_TomlServers).mcp_servers.items():
        command = [entry.command, *entry.args] if entry.command else None
        try:
            if entry.enabled:
                yield McpServer(name=name, command=command, url=entry.url, env=entry.env)
        except ValidationError as error:
            raise settings.error([Problem(("mcp_servers", name), error.errors()[0]["msg"])]) from None


def _problems(written: ProfileFile, adapter: Agent, profile: Profile) -> Iterator[Problem]:
    assert adapter.settings_format is not None
    if setting := adapter.settings_format.own_sandbox(profile):
        yield Problem(("settings" if profile.files else "args",), f"`{setting}` is refused: {NO_OWN_SANDBOX}")
    for name in _GATEWAY_VARIABLES:
        if name in profile.env or profile.setting("env", name) is not None:
            place = ("env", name) if name in profile.env else ("settings",)
            yield Problem(place, f"{name} would lead past the model gateway; remove it, and use --model")
    if profile.mcp_servers and not adapter.takes_mcp_servers:
        yield Problem(("mcp_servers",), f"{adapter.name} cannot use MCP servers; remove them")
    for option, key in (("--settings", "settings"), ("--mcp-config", "mcp_servers")):
        if profile.has_option(option):
            yield Problem(("args",), f"give {option} as `{key}`, so that hooks and servers are told from the model")
    is_program_version = (written.version or "").startswith("2.") and written.version != adapter.version
    if written.extends == "claude-code" and is_program_version:
        assert adapter.package is not None
        example = adapter.package.requirements[0].partition("==")[2]
        yield Problem(("version",), f"give the version of claude-agent-sdk that holds it, such as {example}")


def _other_version(adapter: Agent, version: str) -> dict[str, str | Package]:
    assert adapter.package is not None
    first, *others = adapter.package.requirements
    package, _, pinned = first.partition("==")
    if version == pinned:
        return {}
    return {
        "version": version if pinned == adapter.version else f"from {package} {version}",
        "package": replace(adapter.package, requirements=(f"{package}=={version}", *others)),
    }
