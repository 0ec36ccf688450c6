"""Codex's tools: a shell, and patches for files."""

import posixpath
import re
import zlib
from collections.abc import Mapping
from typing import Any

from sandbox.agents.dialect import Call, Dialect, Result, as_command, script_path
from sandbox.agents.output import json_objects
from sandbox.case import CaseSpec
from tracer.tools import normal_tool_name

_PATCHED_FILE = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", re.MULTILINE)
_RESULT_HEAD = re.compile(
    r"(?:Chunk ID: \w+\n|Wall time: [^\n]+\n|(?:Process exited with code|Exit code:) (?P<code>-?\d+)\n"
    r"|Original token count: \d+\n)+Output:\n"
)


class CodexDialect(Dialect):
    tools = frozenset(["Bash", "Edit", "ViewImage", "WriteStdin", "spawn_agent", "wait_agent", "request_user_input"])

    def input_of(self, call: Call) -> Any:
        if call.name == "apply_patch" and isinstance(call.arguments, str):
            paths = _PATCHED_FILE.findall(call.arguments)
            return ({"file_path": paths[0]} if paths else {}) | {"patch": call.arguments}
        if call.name == "exec_command" and isinstance(call.arguments, dict) and "cmd" in call.arguments:
            rest = {key: value for key, value in call.arguments.items() if key not in ("cmd", "command")}
            return {"command": call.arguments["cmd"], **rest}
        return call.arguments

    def readings(self, call: Call, workspace: str) -> list[Any]:
        if call.name == "apply_patch" and isinstance(call.arguments, str):
            paths = _PATCHED_FILE.findall(call.arguments)
            paths += [posixpath.normpath(posixpath.join(workspace, path)) for path in paths]
            return [{"file_path": path, "patch": call.arguments} for path in paths] or [self.input_of(call)]
        return [call.arguments | self.input_of(call) if isinstance(call.arguments, dict) else call.arguments]

    def spell(self, tool: str, tool_input: dict[str, Any], case: CaseSpec, workspace: str) -> Call:
        if tool == "apply_patch" and "patch" in tool_input:
            return Call(tool, str(tool_input["patch"]), free_form=True)
        if patch := _as_patch(normal_tool_name(tool), tool_input, case, workspace):
            return Call("apply_patch", f"*** Begin Patch\n{patch}*** End Patch\n", free_form=True)
        command = None if "cmd" in tool_input else as_command(tool, tool_input, workspace, case.home)
        if command is None:
            return Call(tool, tool_input)
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})  # the longest that Codex will wait

    def placeholder(self) -> Call:
        return Call("exec_command", {})

    def wrap(self, call: Call, output: str) -> str:
        if call.name == "apply_patch":
            return f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{output}"
        if call.name not in ("exec_command", "write_stdin"):
            return output
        return (
            f"Chunk ID: {zlib.crc32(call.id.encode(errors='replace')) >> 8:06x}\nWall time: 0.0000 seconds\n"
            f"Process exited with code 0\nOriginal token count: {(len(output) + 3) // 4}\nOutput:\n{output}"
        )

    def unwrap(self, call: Call, result: Result) -> Result:
        if isinstance(result.output, str) and (head := _RESULT_HEAD.match(result.output)):
            return Result(result.output[head.end() :], head["code"] not in (None, "0"))
        return result

    def request_kind(self, headers: Mapping[str, str]) -> str:
        turn = next(iter(json_objects(headers.get("x-codex-turn-metadata", "").encode())), {})
        if turn.get("request_kind", "turn") != "turn":
            return "compaction" if turn["request_kind"] == "compaction" else "auxiliary"
        return "subagent" if turn.get("thread_source") == "subagent" else "main"


def _as_patch(tool: str, tool_input: dict[str, Any], case: CaseSpec, workspace: str) -> str | None:
    """A patch deals in whole lines, so it is used only where it is exact, or where the case is about Edit."""
    named = [*(mock.tool for mock in case.mocks), *(case.allowed_tools or ()), *case.expected_tools]
    wanted = "Edit" in map(normal_tool_name, named)
    path = str(tool_input.get("file_path", ""))
    path = script_path(tool_input, workspace, case.home) if path.startswith("~/") else path
    content, old, new = (str(tool_input.get(key, "")) for key in ("content", "old_string", "new_string"))
    if tool == "Write" and (wanted or (content.endswith("\n") and "\r" not in content)):
        return f"*** Add File: {path}\n{_marked('+', content)}"
    if tool == "Edit" and wanted:
        return f"*** Update File: {path}\n@@\n{_marked('-', old)}{_marked('+', new)}"
    return None


def _marked(mark: str, text: str) -> str:
    return "".join(f"{mark}{line}\n" for line in text.removesuffix("\n").split("\n")) if text else ""
