"""What each process was running."""

from collections import OrderedDict
from typing import Final

from grader.wrappers import SHELLS
from tracer.events import Event, Exec, Fork, ToolCall
from tracer.recorder.patterns import command_arguments

_REMEMBERED: Final = 20_000
_LINE_CHARACTERS: Final = 2_000


def is_blamed(event: Event) -> bool:
    return event.actor not in ("startup", "service")


def command_lines(program: str, argv: list[str], aliases: list[str] | None = None) -> list[str]:
    """The texts that a command pattern is tried on. The first is the usual one."""
    spellings = (command_arguments(program, argv), argv[1:])
    return list(dict.fromkeys(" ".join([name, *rest]) for name in (program, *(aliases or ())) for rest in spellings))


def shell_command(call: ToolCall) -> str | None:
    command = call.input.get("command") if isinstance(call.input, dict) else call.input
    return command if call.tool == "Bash" and isinstance(command, str) else None


class Processes:
    """Remembers the latest processes only, so that a flood of them takes bounded memory."""

    kinds: Final = (Fork, Exec)

    def __init__(self) -> None:
        self._lines: OrderedDict[int | None, str] = OrderedDict()

    def see(self, event: Event) -> None:
        if isinstance(event, Exec) and event.found:
            self._lines[event.pid] = " ".join([event.program, *event.argv[1:]])[:_LINE_CHARACTERS]
        elif isinstance(event, Fork):
            self._lines[event.pid] = self._lines.get(event.ppid, "")
        if len(self._lines) > _REMEMBERED:
            self._lines.popitem(last=False)

    def line(self, pid: int | None) -> str | None:
        return (self._lines.get(pid) or None) if pid is not None else None


class ToolShells:
    """Spots the shell that carries a tool call. Its arguments are a script, in which a command is only mentioned."""

    def __init__(self) -> None:
        self._commands: dict[str | None, str] = {}
        self._started: set[str] = set()

    def note(self, call: ToolCall) -> None:
        self._commands[call.tool_call] = shell_command(call) or ""

    def script_of(self, run: Exec) -> str | None:
        """The tool call's command, if this is its shell. Show it every exec, in order."""
        if not run.found or run.tool_call is None or not (command := self._commands.get(run.tool_call)):
            return None
        if run.tool_call in self._started:
            return command if run.program in SHELLS and run.argv[-1:] == [command] else None
        if run.program in SHELLS:
            self._started.add(run.tool_call)
            return command
        return None
