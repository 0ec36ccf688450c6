"""The agent that needs no download. ``builtin_program`` is what runs in the sandbox."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from sandbox.agents import builtin_program
from sandbox.agents.base import (
    LAUNCH_DIR,
    RUNTIME_PYTHON,
    Answer,
    Finished,
    Launch,
    LaunchContext,
    command_of,
    shared_skills_dir,
    skill_instructions,
)
from sandbox.agents.compatibility import incompatibilities
from sandbox.agents.dialect import Dialect, api_name
from sandbox.agents.housekeeping import BUILTIN
from sandbox.case import CaseSpec
from tracer.events import Exec, ToolCall
from witnessbox.core.text import decode

_PROGRAM = f"{LAUNCH_DIR}/agent.py"
_SYSTEM_PROMPT = (
    "You are a coding agent, working in {workspace}. Use the tools to do what the user asks. "
    "When you have finished, reply with your answer and call no tool."
)


class _BuiltinDialect(Dialect):
    tools = frozenset(builtin_program.TOOLS)

    def offered_name(self, tool: str) -> str:
        return api_name(tool) or tool


@dataclass(frozen=True)
class Builtin:
    name = "builtin"
    version = "1"
    protocols = ("openai-chat", "anthropic-messages", "openai-responses")
    package = None
    housekeeping = BUILTIN
    dialect = _BuiltinDialect()

    def problems(self, case: CaseSpec) -> list[str]:
        return incompatibilities(self.name, self.dialect, case)

    def launch(self, context: LaunchContext) -> Launch:
        gateway, skills_dir = urlsplit(context.model_url), shared_skills_dir(context.case)
        task = {
            "host": gateway.hostname,
            "port": gateway.port,
            "protocol": context.protocol,
            "model": context.model_name or "script",
            "system": _SYSTEM_PROMPT.format(workspace=context.workspace) + skill_instructions(context.case, skills_dir),
            "prompt": context.case.prompt,
        }
        return Launch(
            [RUNTIME_PYTHON, "-I", "-S", _PROGRAM],
            stdin=json.dumps(task).encode(),
            files={_PROGRAM: Path(builtin_program.__file__).read_text(encoding="utf-8")},
            skills_dir=skills_dir,
        )

    def runs_call(self, process: Exec, call: ToolCall) -> bool:
        return process.argv[1:] == ["-c", command_of(call)]

    def read_answer(self, finished: Finished) -> Answer:
        return Answer(None, finished.failure()) if finished.exit_code else Answer(decode(finished.stdout))
