"""Which tool call a case's MCP servers are working for."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sandbox.agents.mcp import server_argv, services_behind
from tracer.events import HttpRequest, ToolCall
from tracer.patterns import absolute_path
from witnessbox.core.schema.world import World


@dataclass
class ServerState:
    """What is known of one server while a case runs."""

    own_files: set[str]
    """Those that its configuration names, and those that it read before it was first called."""
    calls: list[ToolCall] = field(default_factory=list)
    """Those that are open, or else the last: what a server does after a call may still be that call's work."""
    is_idle: bool = False


class McpCalls:
    """Follows the calls of each server. Its processes go by its own name, or by that of its service."""

    def __init__(self, world: World, workspace: str, home: str) -> None:
        self._states: dict[str, ServerState] = {}
        self._by_service: dict[str, ServerState] = {}
        self._scripts = {server_argv(server)[-1]: server.name for server in world.mcp_servers}
        for server in world.mcp_servers:
            services = services_behind(server, world)
            names = [service.name for service in services] if server.url else [server.name]
            words = [word for each in (server, *services) for word in (*_words(each.command), *each.env.values())]
            words += [secret.file for secret in world.secrets if secret.service in names and secret.file]
            # Two servers may be one service.
            shared = next(filter(None, map(self._by_service.get, names)), None)
            state = self._states[server.name] = shared or ServerState(set())
            state.own_files |= {absolute_path(word, workspace, home) for word in words}
            self._by_service |= dict.fromkeys(names, state)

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
            state.calls, state.is_idle = [call] if state.is_idle else [*state.calls, call], False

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
