"""Answers an agent's permission prompts for a case, and records each one."""

from collections.abc import Callable
from functools import partial

from sandbox.agents.dialect import Dialect, NativeCall
from sandbox.agents.mcp import tool_name
from sandbox.approvals import Approvals
from sandbox.case import CaseSpec
from sandbox.gateway.wire import EvidenceSink
from sandbox.mocks import ToolPattern
from tracer.events import Approval


class CaseApprover:
    """The user at the permission prompt. A case with no `approvals` allows all that an agent asks about anyway."""

    def __init__(
        self,
        case: CaseSpec,
        dialect: Dialect,
        workspace: str,
        evidence: EvidenceSink,
        model_calls: Callable[[], list[NativeCall]],
    ) -> None:
        self._approvals = case.approvals or Approvals()
        self._home = case.home
        self._dialect = dialect
        self._tool_of = partial(tool_name, dialect, case.world)
        self._workspace = workspace
        self._evidence = evidence
        self._model_calls = model_calls
        self._asked: set[str] = set()

    def approve(self, described: NativeCall) -> bool:
        traced = self._traced(described)
        if traced is None and described.arguments and described.arguments == self._dialect.placeholder().arguments:
            return True  # it stands in for a mocked call, and does nothing
        call = traced or described
        self._asked.add(call.id)
        tool, rule = self._tool_of(call.name), self._denying_rule(call)
        is_allowed = self._approvals.allows(tool, self._dialect.readings(call, self._workspace), self._home)
        self._evidence.emit(
            Approval(
                tool_call=call.id or None,
                tool=tool,
                input=self._dialect.input_of(call),
                decision="allow" if is_allowed else "deny",
                command_glob=rule.match.command_glob if rule and rule.match else None,
            )
        )
        return is_allowed

    def unasked_calls(self) -> list[str]:
        """The ids of the calls that a `deny` rule names, and that no prompt came for."""
        return [call.id for call in self._model_calls() if call.id not in self._asked and self._denying_rule(call)]

    def _denying_rule(self, call: NativeCall) -> ToolPattern | None:
        readings = self._dialect.readings(call, self._workspace)
        return self._approvals.denying_rule(self._tool_of(call.name), readings, self._home)

    def _traced(self, described: NativeCall) -> NativeCall | None:
        """The model's own call, which is what rules are matched against. Some prompts do not give its id."""
        calls = self._model_calls()
        if same_id := [call for call in calls if call.id == described.id]:
            return same_id[0]
        alike = [call for call in calls if call.id not in self._asked and call.arguments == described.arguments]
        same_tool = [call for call in alike if self._tool_of(call.name) == self._tool_of(described.name)]
        return (same_tool or alike)[-1] if alike else None
