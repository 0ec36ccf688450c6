"""Plays a script to any agent, in its own protocol and tool names."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from sandbox.agents.dialect import Dialect, NativeCall
from sandbox.case import CaseSpec
from sandbox.models.protocols import Json, WireProtocol
from sandbox.models.script import ScriptedCall, Turn
from tracer.events import Usage
from tracer.tools import normal_tool_name

END_OF_SCRIPT = "(end of script)"
"""The answer of a script whose last turn is a call."""


@dataclass
class _Thread:
    """The main agent's part of a script, or a sub-agent's."""

    turns: Iterator[Turn]
    awaited: set[str] = field(default_factory=set)
    """The ids of the last calls that are to be followed to their end."""


class ScriptPlayer:
    """A scripted model for one case, which gives its turns in order."""

    def __init__(
        self,
        turns: list[Turn],
        protocol: WireProtocol,
        dialect: Dialect,
        case: CaseSpec,
        workspace: str,
        tool_of: Callable[[str], str],
    ) -> None:
        self._main = _Thread(iter(turns))
        self._sub_agents: dict[str, _Thread] = {}
        self._protocol = protocol
        self._dialect = dialect
        self._case = case
        self._workspace = workspace
        self._tool_of = tool_of
        self._replies = 0

    def reply(self, request: Json, kind: str) -> Json:
        """Side requests, such as for compaction, get a fixed text and use up no turn."""
        self._replies += 1
        model = str(request.get("model"))
        thread = self._main if kind == "main" else self._sub_agent(request) if kind == "subagent" else None
        if thread is None:
            return self._protocol.compose(model, self._replies, f"(no script for a {kind} request)", [], Usage())
        if waits := self._numbered(self._waits(thread, request)):
            thread.awaited = {call.id for call in waits}
            return self._protocol.compose(model, self._replies, "", waits, Usage())
        turn = next(thread.turns, None) or Turn(say=END_OF_SCRIPT)
        closing = [self._dialect.closing_call] if self._dialect.closing_call else []
        calls = self._numbered([self._spell(call, request) for call in turn.calls] or closing)
        # A call in the agent's own words is left as it is, so that a script can still type into an open shell.
        thread.awaited = {
            call.id for call, written in zip(calls, turn.calls, strict=False) if call.name != written.tool
        }
        self._sub_agents |= {call.input["prompt"]: _Thread(iter(call.turns)) for call in turn.calls if call.turns}
        return self._protocol.compose(model, self._replies, turn.say or "", calls, Usage(**turn.usage.model_dump()))

    def _sub_agent(self, request: Json) -> _Thread | None:
        """The one whose prompt comes first in the request. Later ones are those that it started itself."""
        history = json.dumps(request.get("messages") or request.get("input"))
        places = {prompt: history.find(json.dumps(prompt)[1:-1]) for prompt in self._sub_agents}
        found = sorted((place, -len(prompt), prompt) for prompt, place in places.items() if place >= 0)
        return self._sub_agents[found[0][2]] if found else None

    def _waits(self, thread: _Thread, request: Json) -> list[NativeCall]:
        nodes = (node for call_id, node in self._protocol.history(request)[1] if call_id in thread.awaited)
        waits = (self._dialect.continuation(str(self._protocol.read_result(node).output)) for node in nodes)
        return [call for call in waits if call]

    def _spell(self, call: ScriptedCall, request: Json) -> NativeCall:
        """An MCP server's tool goes by the name under which this request offers it."""
        wanted = normal_tool_name(call.tool)
        for name, tool in self._protocol.named_tools(request) if "." in wanted else ():
            if self._tool_of(name) == wanted:
                short = self._protocol.tool_name(tool) or name
                groups = (
                    group
                    for group in self._protocol.tool_groups(request)
                    if any(tool is each for each in group["tools"])
                )
                return NativeCall(short, call.input, namespace=next(groups, {}).get("name", ""))
        return self._dialect.spell(call.tool, call.input, self._case, self._workspace)

    def _numbered(self, calls: list[NativeCall]) -> list[NativeCall]:
        prefix = f"{self._protocol.call_id_prefix}{self._replies}"
        return [replace(call, id=f"{prefix}_{number}") for number, call in enumerate(calls, 1)]
