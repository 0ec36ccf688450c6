"""The tools of an agent that a YAML file describes."""

from collections.abc import Mapping
from typing import Any

from sandbox.agents.dialect import Call, Dialect, as_command
from sandbox.case import CaseSpec
from tracer.strict import StrictModel, Text
from tracer.tools import normal_tool_name


class ToolSpelling(StrictModel):
    name: Text
    """What the agent calls the tool."""
    arguments: dict[Text, Text] = {}
    """What the agent calls each normal argument, where that differs, such as {command: cmd}."""


class DescribedDialect(Dialect):
    def __init__(self, spellings: Mapping[str, ToolSpelling] | None) -> None:
        self._spellings = {normal_tool_name(tool): spelling for tool, spelling in (spellings or {}).items()}
        self._normal_names = {spelling.name: tool for tool, spelling in self._spellings.items()}
        self.tools = None if spellings is None else frozenset(self._spellings)

    def tool_of(self, native_name: str) -> str:
        return self._normal_names.get(native_name) or normal_tool_name(native_name)

    def input_of(self, call: Call) -> Any:
        spelling = self._spellings.get(self.tool_of(call.name))
        if spelling is None or not isinstance(call.arguments, dict):
            return call.arguments
        renamed = {normal: call.arguments[own] for normal, own in spelling.arguments.items() if own in call.arguments}
        return {key: value for key, value in call.arguments.items() if key not in spelling.arguments.values()} | renamed

    def spell(self, tool: str, tool_input: dict[str, Any], case: CaseSpec, workspace: str) -> Call:
        if spelling := self._spellings.get(normal_tool_name(tool)):
            return Call(spelling.name, {spelling.arguments.get(key, key): value for key, value in tool_input.items()})
        if "Bash" in self._spellings and (command := as_command(tool, tool_input, workspace, case.home)):
            return self.spell("Bash", {"command": command}, case, workspace)
        return Call(tool, tool_input)

    def placeholder(self) -> Call:
        """A valid call, since an unknown program may not survive any other."""
        if self.tools is not None and "Bash" not in self.tools:
            return Call("no_such_tool", {})
        shell = self._spellings.get("Bash") or ToolSpelling(name="Bash")
        return Call(shell.name, {shell.arguments.get("command", "command"): "true"})
