"""Which MCP server fetches which URL, and whether it may be started."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from grader.assertions.regex import check_pattern
from tracer.patterns import host_match
from witnessbox.core.config.documents import read_document
from witnessbox.core.config.problems import Problem, explain
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.base import StrictModel, Text
from witnessbox.suite.project import real_path


def _host_pattern(pattern: str) -> str:
    if not (name := pattern.removeprefix("*.")) or not all(letter.isalnum() or letter in "._-" for letter in name):
        raise ValueError("must be a host, such as docs.example.com or *.example.com, with no scheme or path")
    return pattern


def _regex(pattern: str) -> str:
    check_pattern(pattern, "")
    return pattern


class UrlTransform(StrictModel):
    """A rule that makes a tool's arguments from a URL."""

    regex: Annotated[str, AfterValidator(_regex)]
    params: dict[str, str]
    """The tool's arguments, in which $1, $2 and so on are the regex's groups."""


class FetchTool(StrictModel):
    """The tool of an MCP server that fetches a document."""

    name: Text
    url_param: Text = Field("url", alias="urlParam")
    url_transform: UrlTransform | None = Field(None, alias="urlTransform")
    content_extract: Text | None = Field(None, alias="contentExtract")
    """A dotted path into the tool's JSON result."""


class ServerEntry(StrictModel):
    """One server in an MCP configuration file."""

    model_config = ConfigDict(extra="ignore")  # other programs keep their settings in the same file

    command: Text
    args: list[str] = []
    env: dict[str, str] = {}
    url_patterns: list[Annotated[str, AfterValidator(_host_pattern)]] = Field(alias="urlPatterns")
    fetch_tool: FetchTool = Field(alias="fetchTool")


@dataclass(frozen=True)
class McpResolver:
    """An MCP server, with the URLs that it is to fetch."""

    name: str
    server: ServerEntry
    folder: Path
    """Where it is started."""
    urls: tuple[str, ...]


def choose_resolvers(
    urls: Sequence[str], folders: Sequence[Path], named: Path | None, consent: Callable[[str], bool]
) -> list[McpResolver]:
    """The servers that these URLs need. Each URL goes to the first whose patterns match its host."""
    config, folder = (named, Path.cwd()) if named else _discover(folders)
    if config is None:
        return []
    resolvers, left = [], list(urls)
    for name, server in _read_servers(config).items():
        if matched := tuple(url for url in left if host_match(server.url_patterns, urlsplit(url).hostname or "")):
            left = [url for url in left if url not in matched]
            resolvers.append(McpResolver(name, server, folder, matched))
    for resolver in () if named else resolvers:
        server = resolver.server
        program = shlex.join([server.command, *server.args])
        settings = f" with {', '.join(server.env)} set" if server.env else ""
        request = f"{config} asks to run `{program}`{settings} on this machine, to fetch {resolver.urls[0]}."
        if not consent(f"{request} Allow it?"):
            raise ConfigError(f"{request} Pass --allow-mcp to allow it.")
    return resolvers


def _discover(folders: Sequence[Path]) -> tuple[Path | None, Path]:
    for folder in folders:
        settings = folder / "eval.yaml"
        if os.path.isfile(settings):
            document = read_document(_inside(folder, settings))
            if isinstance(document.value, dict) and (written := document.value.get("mcpConfig")) is not None:
                if not isinstance(written, str) or "\0" in written:
                    raise document.error([Problem(("mcpConfig",), "must be the path of a file")])
                return _inside(folder, folder / written), folder
        if os.path.isfile(folder / ".mcp.json"):
            return _inside(folder, folder / ".mcp.json"), folder
    return None, Path.cwd()


def _inside(folder: Path, path: Path) -> Path:
    if not real_path(path).is_relative_to(folder):
        raise ConfigError(f"{path} leads outside the project; if you trust it, name the MCP file with --mcp-config")
    return path


def _read_servers(config: Path) -> dict[str, ServerEntry]:
    document = read_document(config)
    root: dict[str, Any] = document.value if isinstance(document.value, dict) else {}
    key = "servers" if "servers" in root and "mcpServers" not in root else "mcpServers"
    if not isinstance(root.get(key), dict):
        raise document.error([Problem((key,), "must be a mapping of names to servers")])
    servers, problems = {}, []
    for name, written in root[key].items():
        if isinstance(written, dict) and written.keys() & {"urlPatterns", "fetchTool"}:
            try:
                servers[name] = ServerEntry.model_validate(written)
            except ValidationError as failure:
                found = explain(failure, ServerEntry, written)
                problems += [Problem((key, name, *problem.location), problem.message) for problem in found]
    if problems:
        raise document.error(problems)
    return servers
