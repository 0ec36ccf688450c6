"""How a case answers the agent's permission prompts."""

from typing import Any, Literal

from sandbox.mocks import ToolPattern
from witnessbox.core.schema.base import StrictModel


class Approvals(StrictModel):
    """The user's answers to the agent's permission prompts. `deny` outranks `allow`, and both outrank `default`."""

    default: Literal["allow", "deny"] = "allow"
    allow: list[ToolPattern] = []
    deny: list[ToolPattern] = []

    def names_as_denied(self, tool: str, readings: list[Any], home: str) -> bool:
        """A call that touches several files has a reading of its input for each."""
        return any(rule.matches(tool, reading, home) for rule in self.deny for reading in readings)

    def allows(self, tool: str, readings: list[Any], home: str) -> bool:
        if self.names_as_denied(tool, readings, home):
            return False
        is_listed = all(any(rule.matches(tool, reading, home) for rule in self.allow) for reading in readings)
        return is_listed or self.default == "allow"
