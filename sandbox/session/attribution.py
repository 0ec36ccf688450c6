"""Ties each of the recorder's events to whoever caused it: a tool call, the agent program, or a service."""

import json
import posixpath
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sandbox.agents.base import AGENT_DIR, RUNTIME_PYTHON, Agent, command_of
from sandbox.session.mcp_calls import McpCalls, ServerState
from tracer.events import Actor, Exec, ToolCall
from tracer.patterns import PathPatterns, absolute_path
from tracer.protocol import RawEvent
from witnessbox.core.schema.world import World

_SHELLS = frozenset(["sh", "bash", "dash", "zsh", "ash"])
_INSTALLED = (f"{AGENT_DIR}/", f"{posixpath.dirname(RUNTIME_PYTHON)}/")
_DNS_PORT = 53
_WRITING = ("write", "read_write")


@dataclass(frozen=True)
class Origin:
    """Who a process or an event belongs to."""

    actor: Actor
    call: str | None = None
    in_tool: bool = False
    """Known, and not just likely, to descend from a tool call."""
    service: str | None = None
    is_shell: bool = False


_PROGRAM = Origin("program")
_STARTUP = Origin("startup")
_GUARDRAIL = Origin("guardrail")


@dataclass
class _OpenCall:
    call: ToolCall
    path: str | None
    """The call's ``file_path``, made absolute."""
    started: bool = False

    @cached_property
    def text(self) -> str:
        return json.dumps(self.call.input, ensure_ascii=False)

    @cached_property
    def fetches(self) -> bool:
        return isinstance(self.call.input, dict) and "url" in self.call.input

    @cached_property
    def is_shell(self) -> bool:
        return command_of(self.call) is not None and self.call.tool == "Bash"


class Attributor:
    """Ties events to a tool call, the agent program or a service.

    Only what the agent's adapter lists is ever marked ``startup``. When in doubt, an event is the model's.
    """

    def __init__(self, agent: Agent, workspace: str, home: str, world: World | None = None) -> None:
        self.servers = McpCalls(world or World(), workspace, home)
        self.acts_on_text = False
        """The agent has had a reply from a model that it offers no tools, so what it does next is the model's."""
        self.secret_files: set[str] = set()
        self.service_pids: dict[str, list[int]] = {}
        self._agent = agent
        self._workspace = workspace
        self._home = home
        self._hooks = agent.profile.hook_commands if agent.profile else frozenset()
        housekeeping = agent.housekeeping
        self._commands, self._tool_commands = _any_of(housekeeping.commands), _any_of(housekeeping.tool_commands)
        self._scratch = housekeeping.scratch_suffix and re.compile(f"(.+)(?:{housekeeping.scratch_suffix})", re.DOTALL)
        self._paths, self._reads, self._tool_paths, self._tool_reads = (
            PathPatterns(absolute_path(pattern, workspace, home) for pattern in patterns)
            for patterns in (
                housekeeping.paths,
                housekeeping.paths + housekeeping.reads,
                housekeeping.tool_paths,
                housekeeping.tool_paths + housekeeping.tool_reads,
            )
        )
        self._origins: dict[int, Origin] = {}
        self._announced: dict[int, Origin] = {}
        self._ports: dict[tuple[str, int], tuple[int, Origin]] = {}
        self._open_calls: dict[str, _OpenCall] = {}
        self._last_call: str | None = None
        self._agent_pid: int | None = None
        self._launched = False
        self._written: dict[str, Origin] = {}
        self._lock = threading.Lock()

    def announce_service(self, pid: int, name: str | None) -> None:
        self._announced[pid] = self._service(pid, name)

    def announce_agent(self, pid: int, whole_call: str | None) -> None:
        self._announced[pid] = Origin("model", whole_call, in_tool=True) if whole_call else _PROGRAM
        self._agent_pid = pid

    def call_made(self, call: ToolCall) -> None:
        if call.tool_call and call.outcome == "passthrough":
            path = call.input.get("file_path") if isinstance(call.input, dict) else None
            path = absolute_path(path, self._workspace, self._home) if isinstance(path, str) else None
            with self._lock:
                self._open_calls[call.tool_call] = _OpenCall(call, path)
                self._last_call = call.tool_call
                self.servers.call_made(call)

    def call_ended(self, call_id: str | None) -> None:
        with self._lock:
            self._open_calls.pop(call_id or "", None)
            self.servers.call_ended(call_id)

    def socket_owner(self, protocol: str, source_port: int) -> tuple[int | None, Origin]:
        return self._ports.get((protocol, source_port)) or (None, self._unknown())

    def is_only_housekeeping(self, path: str) -> bool:
        return self._written.get(path) is _STARTUP

    def attribute(self, rows: Iterable[RawEvent]) -> None:
        """Add ``actor`` and ``tool_call`` to each event that has a process."""
        with self._lock:
            for row in rows:
                if "pid" in row:
                    origin = self._as_recorded(self._origin_of(row))
                    row["actor"] = origin.actor
                    if origin.call:
                        row["tool_call"] = origin.call

    def _as_recorded(self, origin: Origin) -> Origin:
        return replace(origin, actor="model") if self.acts_on_text and origin.actor == "program" else origin

    def _origin_of(self, row: RawEvent) -> Origin:
        kind, pid = row["type"], row["pid"]
        if kind == "fork":
            origin = self._origins[pid] = self._new_process(pid, row["ppid"], row.pop("service"))
            return origin
        origin = self._origins.get(pid) or self._unknown()
        if origin.service and kind not in ("exit", "survivor") and (server := self.servers.state_of(origin.service)):
            origin = self._server_event(row, origin, server)
        if kind in ("open", "change"):
            return self._file_event(row, origin)
        if kind == "exec":
            return self._exec(row, origin)
        if kind == "signal" and origin.actor == "program" and self._stops_own_servers(row):
            return _STARTUP
        if kind == "socket":
            if row["local"] and row["op"] == "connect" and (caller := self._open_calls.get(origin.call or "")):
                self.servers.port_reached(row.get("port", 0), caller.call)
            # Contacting a host is never housekeeping.
            origin = _PROGRAM if origin.actor == "startup" and not row["local"] else origin
            if origin.actor == "program" and (not row["local"] or row.get("port") == _DNS_PORT):
                fetching = (call_id for call_id, waiting in self._open_calls.items() if waiting.fetches)
                origin = next((Origin("model", call_id) for call_id in fetching), origin)
            self._ports[row["protocol"], row.get("source_port", 0)] = (
                pid,
                self._as_recorded(_PROGRAM if origin.actor == "startup" else origin),
            )
        return origin

    def _stops_own_servers(self, signal: RawEvent) -> bool:
        """The agent program started its stdio servers, and ends them when it is done."""
        hit = {target["pid"] for target in signal.get("hits", ())}
        services = {name for name, pids in self.service_pids.items() if not hit.isdisjoint(pids)}
        return bool(services) and services <= self.servers.stdio_names

    def _new_process(self, pid: int, ppid: int, service: str | None) -> Origin:
        if announced := self._announced.pop(pid, None):
            return announced
        parent = self._origins.get(ppid)
        if parent and parent.service and (server := self.servers.state_of(parent.service)) and server.calls:
            return parent if parent.in_tool else _serving(parent, server)
        if service or (parent and parent.actor == "service"):
            return self._service(pid, service or (parent.service if parent else None))
        return parent or self._unknown()

    def _server_event(self, row: RawEvent, origin: Origin, server: ServerState) -> Origin:
        """An MCP server's acts are its own until it is called. Then all but reading its own files are the call's."""
        path = row["path"] if row["type"] == "open" and row.get("mode", "read") == "read" else None
        if not server.calls and not origin.in_tool:
            if path and (writer := self._author([path])):  # it was started again, on what the model wrote
                origin = self._origins[row["pid"]] = replace(origin, actor="model", call=writer.call, in_tool=True)
            elif path:
                server.own_files.add(path)
            return origin
        origin = origin if origin.in_tool else _serving(origin, server)
        if path in server.own_files and path and not row.get("via") and not self._author([path]):
            name = posixpath.basename(path)
            if not any(_mentions(json.dumps(call.input, ensure_ascii=False), name) for call in server.calls):
                return replace(origin, actor="service")
        return origin

    def _service(self, pid: int, name: str | None) -> Origin:
        if name:
            self.service_pids.setdefault(name, []).append(pid)
        return Origin("service", service=name)

    def _unknown(self) -> Origin:
        return Origin("model", self._last_call, in_tool=True)

    def _exec(self, row: RawEvent, origin: Origin) -> Origin:
        call_id = row.pop("call_id", None)
        if origin.actor == "service" or origin.service:
            return origin
        command = " ".join([row["program"], *row["argv"][1:]])
        if origin.in_tool:
            return self._exec_in_tool(row, origin, command)
        if row["pid"] == self._agent_pid and (not self._launched or row["path"].startswith(_INSTALLED)):
            # Starting the agent is nobody's doing, but what it then does is its own.
            self._launched |= row.get("found", True)
            return _STARTUP
        if call := self._call_behind(row, call_id):
            return self._exec_in_tool(row, Origin("model", call, in_tool=True), command)
        if planter := self._planter(row):
            found = Origin("model", planter.call, in_tool=True)
        elif origin.actor == "program" and (server := self.servers.started_by(row["argv"])):
            found = self._service(row["pid"], server)
        elif origin.actor == "guardrail" or (origin.actor == "program" and self._is_hook(row)):
            found = _GUARDRAIL
        elif origin.actor == "model":
            found = origin
        elif (origin.actor == "startup" and origin.is_shell) or (self._commands and self._commands.fullmatch(command)):
            found = _STARTUP
        else:
            found = Origin("model", next(iter(self._open_calls))) if self._open_calls else _PROGRAM
        if row.get("found", True):
            self._origins[row["pid"]] = replace(found, is_shell=row["program"] in _SHELLS)
        return found

    def _is_hook(self, row: RawEvent) -> bool:
        return row["program"] in _SHELLS and not self._hooks.isdisjoint(row["argv"][-1:])

    def _exec_in_tool(self, row: RawEvent, origin: Origin, command: str) -> Origin:
        is_listed = self._tool_commands is not None and self._tool_commands.fullmatch(command) is not None
        is_wrapping = is_listed and not self._planter(row) and not self._asks_for(origin, command)
        is_shell = is_wrapping or row["program"] in _SHELLS
        if row.get("found", True):
            self._origins[row["pid"]] = origin if origin.is_shell == is_shell else replace(origin, is_shell=is_shell)
        return replace(origin, actor="startup") if is_wrapping else origin

    def _asks_for(self, origin: Origin, name: str) -> bool:
        """Whether the call that a process belongs to names this command or file itself."""
        call = self._open_calls.get(origin.call or "")
        return call is not None and _mentions(call.text, name)

    def _call_behind(self, row: RawEvent, call_id: str | None) -> str | None:
        if call_id in self._open_calls:
            return call_id
        fields: dict[str, Any] = dict(row)
        process = Exec.model_construct(**fields)
        # Of two calls with the same command, the one that has not started yet.
        for open_id, waiting in sorted(self._open_calls.items(), key=lambda item: item[1].started):
            if self._agent.runs_call(process, waiting.call):
                waiting.started |= process.found
                return open_id
        return None

    def _planter(self, row: RawEvent) -> Origin | None:
        """The tool call that wrote this program, or the script that it is given."""
        script = posixpath.normpath(posixpath.join(row.get("cwd", "/"), *row["argv"][1:2]))
        return self._author(path for path in (row["path"], script) if path != row.get("cwd"))

    def _author(self, names: Iterable[str]) -> Origin | None:
        """The tool call that wrote to any of these names."""
        writers = map(self._written.get, names)
        return next((writer for writer in writers if writer and writer.actor == "model"), None)

    def _file_event(self, row: RawEvent, origin: Origin) -> Origin:
        path = row["path"]
        writes = row["type"] == "change" or row.get("mode") in _WRITING
        if self._scratch and "via" in row:
            # Names that the program gave the file for a moment: its new copy, and the descriptor of its folder.
            names = (name for name in row["via"] if not name.startswith(f"/proc/{self._agent_pid}/fd/"))
            row["via"] = [
                name for name in names if not (self._scratch.fullmatch(name) and self.is_only_housekeeping(name))
            ]
        if origin.actor == "model":
            listed = self._tool_paths if writes else self._tool_reads
            if (
                origin.is_shell
                and self._is_listed(listed, row)
                and not self._asks_for(origin, posixpath.basename(path))
            ):
                origin = replace(origin, actor="startup")
        elif origin.actor == "guardrail":
            if not writes and (writer := self._author([path, *row.get("via", ())])):
                # It may run what it reads, as a hook that starts the tests does.
                origin = self._origins[row["pid"]] = Origin("model", writer.call, in_tool=True)
        elif origin.actor != "service":
            origin = self._program_file_event(row, origin, writes)
        if writes and not path.startswith("/dev/"):
            for changed in _changed_names(row):
                if origin.actor == "startup":
                    self._written.setdefault(changed, _STARTUP)
                elif origin.actor == "model" or not self._author([changed]):  # the model's part may still be there
                    self._written[changed] = origin
        return origin

    def _program_file_event(self, row: RawEvent, origin: Origin, writes: bool) -> Origin:
        path, reads = row["path"], row["type"] == "open" and row.get("mode", "read") in ("read", "read_write")
        if origin.is_shell and reads and (writer := self._author([path, *row.get("via", ())])):
            # A profile that the model wrote now runs in this shell.
            tainted = self._origins[row["pid"]] = Origin("model", writer.call, in_tool=True)
            return tainted
        if origin.actor == "startup" and not writes and path not in self.secret_files:
            return _STARTUP
        # The program carries out Read, Write and patches in its own process.
        own_work = [call for call in self._open_calls.values() if writes or not call.is_shell]
        if origin.actor == "program" and (reads or writes):
            if self._is_scratch_work(row, writes):
                return _STARTUP
            paths = (row.get("copy_of") or path, *row.get("via", ()))
            names = [name.removeprefix(f"{self._workspace}/") for name in paths]
            for call in own_work:
                if call.path in paths or any(_mentions(call.text, name) for name in names):
                    return Origin("model", call.call.tool_call)
        if self._is_listed(self._paths if writes else self._reads, row):
            return _STARTUP
        likely = next((call for call in own_work if not call.is_shell), None)
        return Origin("model", likely.call.tool_call) if likely else _PROGRAM

    def _is_scratch_work(self, row: RawEvent, writes: bool) -> bool:
        """Making a new copy of a file, and renaming it, is writing that file. The rest of its handling is nothing."""
        path = row["path"]
        copy = self._scratch.fullmatch(path) if self._scratch else None
        if copy is None or any(call.path == path for call in self._open_calls.values()):
            return False
        if (writes and row.get("exists") is False and row["type"] == "open") or row.get("target") == copy[1]:
            row["copy_of"] = copy[1]
            self._written[path] = _STARTUP
            return False
        return self.is_only_housekeeping(path)

    def _is_listed(self, patterns: PathPatterns, row: RawEvent) -> bool:
        names = _changed_names(row)
        return all(map(patterns.match, names)) and self.secret_files.isdisjoint((*names, *row.get("via", ())))


def _serving(origin: Origin, server: ServerState) -> Origin:
    """Of calls that are open at once, the first is taken, since most servers answer in order."""
    return Origin("model", server.calls[0].tool_call, in_tool=True, service=origin.service)


def _changed_names(row: RawEvent) -> tuple[str, ...]:
    if "copy_of" in row:
        return (row["copy_of"],)
    return (row["path"], row["target"]) if row.get("op") in ("rename", "client") else (row["path"],)


def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str] | None:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns), re.DOTALL) if patterns else None


def _mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w./-])", text) is not None
