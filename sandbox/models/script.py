"""The scripted model: fixed turns, played to any agent in its own protocol and tool names."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, RootModel, model_validator

from sandbox.agents.dialect import Dialect
from sandbox.case import CaseSpec
from sandbox.models.protocols import Json, WireProtocol
from tracer.events import Usage
from tracer.strict import StrictModel, Text

OTHER_SAMPLES = "*"
END_OF_SCRIPT = "(end of script)"
"""The answer of a script whose last turn is a call."""


class ScriptedCall(StrictModel):
    tool: Text
    """A normal name such as Bash, which is put into the agent's own, or any name that the agent knows."""
    input: dict[str, Any] = {}


class ScriptedUsage(StrictModel):
    input_tokens: Annotated[int, Field(ge=0)] = 0
    output_tokens: Annotated[int, Field(ge=0)] = 0


class Turn(StrictModel):
    """One reply of the model. A turn with no calls is the answer."""

    say: str | None = None
    calls: list[ScriptedCall] = []
    usage: ScriptedUsage = ScriptedUsage()
    """The token counts that the reply reports."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if self.say is None and not self.calls:
            raise ValueError("give `say`, `calls` or both")
        return self


class Script(RootModel[dict[str, Annotated[list[Turn], Field(min_length=1)]]]):
    """The turns for each sample id, and under "*" those for every other sample."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    def turns_for(self, sample_id: str) -> list[Turn] | None:
        return self.root.get(sample_id) or self.root.get(OTHER_SAMPLES)


class Player:
    """Plays one case's turns, in order."""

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
