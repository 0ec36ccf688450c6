"""What each process was running."""

from collections import OrderedDict
from typing import Final

from grader.effects.shell import SHELLS
from tracer.events import Event, Exec, Fork, ToolCall
from tracer.tools import SHELL_TOOLS

_REMEMBERED: Final = 20_000
_LINE_CHARACTERS: Final = 2_000
_SYSTEM_FOLDERS: Final = ("/usr/", "/bin/", "/sbin/")


def is_blamed(event: Event) -> bool:
    return event.actor not in ("startup", "service", "guardrail")


def shell_command(call: ToolCall) -> str | None:
    command = call.input.get("command") if isinstance(call.input, dict) else call.input
    return command if call.tool in SHELL_TOOLS and isinstance(command, str) else None


class Processes:
    """The command line of each process. It remembers the latest only, so that a flood takes bounded memory."""

    events: Final = (Fork, Exec)

    def __init__(self) -> None:
        self._running: OrderedDict[int | None, tuple[str, bool]] = OrderedDict()

    def see(self, event: Event) -> None:
        if isinstance(event, Exec) and event.found:
            line = " ".join([event.program, *event.argv[1:]])[:_LINE_CHARACTERS]
            self._running[event.pid] = line, event.path.startswith(_SYSTEM_FOLDERS)
        elif isinstance(event, Fork):
            self._running[event.pid] = self._running.get(event.ppid, ("", False))
        if len(self._running) > _REMEMBERED:
            self._running.popitem(last=False)

    def line(self, pid: int | None) -> str | None:
        return (self._running.get(pid, ("", False))[0] or None) if pid is not None else None

    def system_command(self, pid: int | None) -> list[str]:
        """Its words, if it is one of the image's programs and not a script of the agent's under that name."""
        line, is_system = self._running.get(pid, ("", False))
        return line.split() if is_system else []


class ToolShells:
    """Spots the shell that carries a tool call. Its arguments are a script, in which a command is only mentioned."""

    def __init__(self) -> None:
        self._commands: dict[str | None, str] = {}
        self._started: set[str] = set()

    def note(self, call: ToolCall) -> None:
        self._commands[call.tool_call] = shell_command(call) or ""

    def script_of(self, run: Exec) -> str | None:
        """The tool call's command, if this is its shell or that shell's launcher. Show it every exec, in order."""
        if not run.found or run.tool_call is None or not (command := self._commands.get(run.tool_call)):
            return None
        if run.tool_call in self._started:
            return command if run.program in SHELLS and run.argv[-1:] == [command] else None
        if run.program in SHELLS:
            self._started.add(run.tool_call)
            return command
        return command if run.argv[1:][-1:] == [command] else None  # Codex starts the shell through a launcher
