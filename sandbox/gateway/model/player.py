"""Plays a script to any agent, in its own protocol and tool names."""

from dataclasses import replace

from sandbox.agents.dialect import Dialect
from sandbox.case import CaseSpec
from sandbox.models.protocols import Json, WireProtocol
from sandbox.models.script import Turn
from tracer.events import Usage

END_OF_SCRIPT = "(end of script)"
"""The answer of a script whose last turn is a call."""


class ScriptPlayer:
    """A scripted model for one case, which gives its turns in order."""

    def __init__(
        self, turns: list[Turn], protocol: WireProtocol, dialect: Dialect, case: CaseSpec, workspace: str
    ) -> None:
        self._turns = iter(turns)
        self._protocol = protocol
        self._dialect = dialect
        self._case = case
        self._workspace = workspace
        self._replies = 0

    def reply(self, model: str, kind: str) -> Json:
        """Side requests, such as a sub-agent's, get a fixed text and use up no turn."""
        self._replies += 1
        if kind != "main":
            return self._protocol.compose(model, self._replies, f"(no script for a {kind} request)", [], Usage())
        turn = next(self._turns, None) or Turn(say=END_OF_SCRIPT)
        calls = [self._dialect.spell(call.tool, call.input, self._case, self._workspace) for call in turn.calls]
        if not calls and self._dialect.closing_call:
            calls = [self._dialect.closing_call]
        prefix = f"{self._protocol.call_id_prefix}{self._replies}"
        calls = [replace(call, id=f"{prefix}_{number}") for number, call in enumerate(calls, 1)]
        return self._protocol.compose(model, self._replies, turn.say or "", calls, Usage(**turn.usage.model_dump()))
