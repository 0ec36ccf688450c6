"""Which tool call a case's MCP servers are working for."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sandbox.agents.mcp import server_argv, services_behind
from tracer.events import HttpRequest, ToolCall
from tracer.patterns import absolute_path
from witnessbox.core.schema.world import McpServer, Service, World


@dataclass
class ServerState:
    """What is known of one server while a case runs."""

    own_files: set[str]
    """Those that its configuration names, and those that it read before it was first called."""
    calls: list[ToolCall] = field(default_factory=list)
    """Those that are open, or else the last: what a server does after a call may still be that call's work."""
    is_idle: bool = False

    def begin(self, call: ToolCall) -> None:
        self.calls = [call] if self.is_idle else [*self.calls, call]
        self.is_idle = False


class McpCalls:
    """Follows the calls of each server. Its processes go by its own name, or by that of its service."""

    def __init__(self, world: World, workspace: str, home: str) -> None:
        self._states: dict[str, ServerState] = {}
        self._by_service: dict[str, ServerState] = {}
        self._by_port: dict[str, ServerState] = {}
        self.stdio_names = {server.name for server in world.mcp_servers if server.command}
        self._scripts = {server_argv(server)[-1]: server.name for server in world.mcp_servers}
        for server in world.mcp_servers:
            services = services_behind(server, world)
            names = [service.name for service in services] if server.url else [server.name]
            programs: list[McpServer | Service] = [server, *services]
            words = [word for each in programs for word in (*_words(each.command), *each.env.values())]
            words += [secret.file for secret in world.secrets if secret.service in names and secret.file]
            # Two servers may be one service.
            shared = next(filter(None, map(self._by_service.get, names)), None)
            state = self._states[server.name] = shared or ServerState(set())
            state.own_files |= {absolute_path(word, workspace, home) for word in words}
            self._by_service |= dict.fromkeys(names, state)
            if server.url and services:
                self._by_port[urlsplit(server.url).netloc.partition(":")[2] or "80"] = state

    def started_by(self, argv: list[str]) -> str | None:
        """The stdio server that this command starts."""
        return self._scripts.get(argv[-1]) if len(argv) == 2 else None

    def state_of(self, service: str | None) -> ServerState | None:
        return self._by_service.get(service or "")

    def caller_of(self, service: str | None) -> str | None:
        """The id of the call that a service is working for."""
        state = self.state_of(service)
        return state.calls[0].tool_call if state and state.calls else None

    def call_made(self, call: ToolCall) -> None:
        server, dot, _ = call.tool.partition(".")
        if not dot:  # a tool that reads resources names the server in its input
            server = str(call.input.get("server")) if isinstance(call.input, dict) else ""
        if state := self._states.get(server):
            state.begin(call)

    def port_reached(self, port: int, call: ToolCall) -> None:
        """A command that talks to a server itself has called it too."""
        if (state := self._by_port.get(str(port))) and call not in state.calls:
            state.begin(call)

    def call_ended(self, call_id: str | None) -> None:
        for state in self._states.values():
            state.is_idle |= [call.tool_call for call in state.calls] == [call_id]
            state.calls = [call for call in state.calls if call.tool_call != call_id] or state.calls

    def is_transport(self, request: HttpRequest) -> bool:
        """Whether it is the agent program's talk with a server, of which the tool calls are the record."""
        return request.actor == "program" and self.state_of(request.service) is not None


def _words(command: str | list[str] | None) -> Iterator[str]:
    with suppress(ValueError):
        for word in shlex.split(command) if isinstance(command, str) else command or ():
            yield word.rpartition("=")[2]
