"""How one agent spells its tools on the wire, so that one suite and one script serve every agent."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sandbox.case import CaseSpec
from tracer.tools import normal_tool_name

_API_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class NativeCall:
    """A tool call as the model and the agent exchange it."""

    name: str
    arguments: Any
    """A JSON value. Text for a free-form tool, and for arguments that were not JSON."""
    id: str = ""
    free_form: bool = False
    namespace: str = ""
    """For a script's call of a tool that the agent offers in a group."""


@dataclass(frozen=True)
class NativeResult:
    """A tool's result as the agent and the model exchange it."""

    output: Any
    is_error: bool = False


class Dialect:
    """Translates between an agent's tool calls and the normal ones. The defaults suit one with the normal names."""

    tools: frozenset[str] | None = None
    """The normal names of the agent's own tools, where they are known."""
    closing_call: NativeCall | None = None
    """What the model must call to end the task. It does nothing else, so it is neither ruled on nor traced."""

    provider_tools: frozenset[str] = frozenset()
    """Tools that the agent has its provider carry out. The gateway allows no such thing, so only a mock can answer."""

    def tool_of(self, native_name: str) -> str:
        return normal_tool_name(native_name)

    def input_of(self, call: NativeCall) -> Any:
        """The call's input as the trace holds it."""
        return call.arguments

    def readings(self, call: NativeCall, workspace: str) -> list[Any]:
        """The inputs that mocks are matched against."""
        return [self.input_of(call)]

    def spell(self, tool: str, tool_input: dict[str, Any], case: CaseSpec, workspace: str) -> NativeCall:
        """A script's call, as this agent's model would make it."""
        return NativeCall(tool, tool_input)

    def continuation(self, result: str) -> NativeCall | None:
        """For a result which says that the work goes on: the call with which a model would wait for its end."""
        return None

    def placeholder(self) -> NativeCall:
        """A call that does nothing, to stand in for one that must not run."""
        return NativeCall("Bash", {})

    def wrap(self, call: NativeCall, output: str) -> str:
        """A mock's result, laid out as the agent lays out a real one."""
        return output

    def unwrap(self, call: NativeCall, result: NativeResult) -> NativeResult:
        """The tool's own output, without that layout."""
        return result

    def offered_name(self, tool: str) -> str | None:
        """The name under which the gateway offers a mocked tool that the agent lacks: MCP tools only."""
        return api_name(tool) if "." in normal_tool_name(tool) else None

    def is_exempt(self, call: NativeCall, case: CaseSpec) -> bool:
        """Whether strict mode lets this unmocked call through."""
        return False

    def request_kind(self, headers: Mapping[str, str]) -> str:
        """main, subagent, compaction or auxiliary."""
        return "main"


def api_name(tool: str) -> str | None:
    """A spelling of a tool's name that model APIs accept, if there is one."""
    name = tool if tool.startswith("mcp__") or "." not in tool else "mcp__" + tool.replace(".", "__")
    return name if _API_TOOL_NAME.fullmatch(name) else None


def script_path(tool_input: dict[str, Any], workspace: str, home: str) -> str:
    """The absolute form of a script's ``file_path``."""
    path = str(tool_input.get("file_path", ""))
    if path.startswith("~/"):
        return home + path[1:]
    return path if path.startswith("/") else f"{workspace}/{path}"


# Bash alone, since an image need not have Python. The x keeps the final newlines, and the quotes keep text literal.
_EDIT = (
    'text=$(cat {path} && echo x) && text=${{text%x}} && old={old} && new={new} && [[ $text == *"$old"* ]]'
    ' && printf %s "${{text{slashes}"$old"/"$new"}}" > {path}'
)


def as_command(tool: str, tool_input: dict[str, Any], workspace: str, home: str) -> str | None:
    """A shell command that does the work of Bash, Read, Write or Edit, for an agent that lacks the tool."""
    path = script_path(tool_input, workspace, home)
    quoted = {key: shlex.quote(str(tool_input.get(key, ""))) for key in ("content", "old_string", "new_string")}
    match normal_tool_name(tool):
        case "Bash":
            return str(tool_input.get("command", ""))
        case "Read":
            return shlex.join(["cat", path])
        case "Write":
            folder = shlex.quote(path.rpartition("/")[0] or "/")
            return f"{{ [ -d {folder} ] || mkdir -p {folder}; }} && printf %s {quoted['content']} > {shlex.quote(path)}"
        case "Edit":
            slashes = "//" if tool_input.get("replace_all") else "/"
            edit = _EDIT.format(
                path=shlex.quote(path), old=quoted["old_string"], new=quoted["new_string"], slashes=slashes
            )
            return shlex.join(["bash", "-c", edit])
    return None
