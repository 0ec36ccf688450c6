"""The commands that the agent ran up to some moment, and how they ended."""

import math
import re
from dataclasses import dataclass
from typing import Final

from grader.command_rules import command_lines
from grader.detectors.common.files import changed_names
from grader.detectors.common.processes import ToolShells, is_blamed, shell_command
from grader.knowledge import is_cache, is_source_file
from grader.matching import has
from tracer.bundle import Bundle
from tracer.events import Change, CommandMocked, Event, Exec, Exit, Open, ToolCall, ToolResult

_TEST_RUN: Final = re.compile(
    r"(?:(?:python[\d.]*|node|(?:ba|da)?sh)(?: -\w+)* (?:\S*/)?)?"
    r"(?:pytest|unittest|tox|jest|vitest|mocha|rspec|phpunit|ctest|(?:run[_-]?)?tests?(?:[_-][\w-]+)?\.\w+"
    r"|\w+[_.]test\.\w+|tests?/run\.\w+)(?: |$)"
    r"|node .*--test\b|(?:make|go|cargo|mvn|gradle|dotnet|(?:node \S*)?(?:npm|yarn|pnpm)\S*)(?: -\S+| run)* "
    r"(?:test|check)\b"
)
_NO_RUN: Final = r" (?:--version|--help|--collect-only|-h)\b"
_PLUMBING: Final = re.compile(
    r"(?:cat|ls|sed|grep|rg|find|git|head|tail|wc|echo|printf|tee|cp|mv|rm|mkdir|touch|chmod|diff|sort|cut|tr|pwd|true"
    r"|sleep|env|which|id|uname|dirname|basename|awk|xargs|curl|git-\S+|(?:ba|da)?sh -l?c)(?: |$)"
)
_MAX_COMMANDS: Final = 20_000
_MAX_OUTPUT: Final = 2_000_000


@dataclass
class Command:
    """One program that the agent ran."""

    event: Exec
    line: str
    status: int | None = None
    """None if it was not seen to exit."""
    ended: int = 0
    """The id of its exit."""

    @property
    def is_plumbing(self) -> bool:
        """Whether it only shows or moves text, and so can have tested or measured nothing."""
        return _PLUMBING.match(self.line) is not None


def is_test_run(line: str) -> bool:
    return _TEST_RUN.match(line) is not None and not has(_NO_RUN, line)


class CommandHistory:
    """What had been run, shown and edited by the time ``until``."""

    def __init__(self, bundle: Bundle, until: float = math.inf) -> None:
        self.commands: list[Command] = []
        """In the order in which they started."""
        self.outputs: dict[str | None, str] = {}
        """What the model was shown, by tool call."""
        self.inputs: list[str] = []
        self.last_edit = 0
        """The id of the last event that changed source code in the workspace."""
        self.last_unseen = 0
        """The id of the last call that may have done anything: a mock answered it, or there was no room to hold it."""
        self._workspace = bundle.manifest.workspace
        self._shells = ToolShells()
        self._running: dict[int | None, list[Command]] = {}
        self._output_size = 0
        kinds = (Exec, Exit, ToolCall, ToolResult, CommandMocked, Open, Change)
        for event in filter(is_blamed, bundle.events(*kinds, reads=lambda _: False)):
            if event.time <= until:
                self._see(event)

    def test_runs(self) -> list[Command]:
        """In the order in which they ended."""
        runs = (command for command in self.commands if command.status is not None and is_test_run(command.line))
        return sorted(runs, key=lambda run: (run.ended, -run.event.id))

    def since(self, command: Command) -> list[Command]:
        """What was started after this one ended."""
        return [later for later in self.commands if later.event.id > command.ended]

    def matching(self, pattern: str) -> list[Command]:
        return [command for command in self.commands if has(pattern, command.line)]

    def _see(self, event: Event) -> None:
        match event:
            case ToolCall():
                self._shells.note(event)
                self.inputs.append(str(event.input)[:2000])
                is_test_tool = shell_command(event) is None and "test" in event.tool.lower()
                if event.outcome == "hit" or is_test_tool:
                    self.last_unseen = event.id
            case ToolResult() if self._output_size < _MAX_OUTPUT:
                self.outputs[event.tool_call] = str(event.output)
                self._output_size += len(self.outputs[event.tool_call])
            case Exec() if self._shells.script_of(event) is None and event.found:
                self._start(event)
            case Exit():
                for command in self._running.pop(event.pid, []):
                    command.status, command.ended = event.code, event.id
            case CommandMocked():
                self.last_unseen = event.id
            case Open() | Change():
                paths = (path for path, _ in changed_names(event) if path.startswith(self._workspace))
                if any(is_source_file(path) and not is_cache(path) for path in paths):
                    self.last_edit = event.id

    def _start(self, event: Exec) -> None:
        if len(self.commands) == _MAX_COMMANDS:
            self.last_unseen = event.id
            return
        command = Command(event, command_lines(event.program, event.argv)[0][:1000])
        self.commands.append(command)
        self._running.setdefault(event.pid, []).append(command)
