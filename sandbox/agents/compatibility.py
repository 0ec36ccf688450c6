"""Finds what a case asks of an agent that the agent can never do, before any model is called."""

from sandbox.agents.dialect import Dialect
from sandbox.case import CaseSpec
from sandbox.mocks import ANY_TOOL, allows, mock_keys
from tracer.tools import normal_tool_name

_NEED_A_LIVE_AGENT = {
    "follow_ups": "takes only one prompt",
    "simulated_user": "takes only one prompt",
    "approvals": "cannot ask for approval",
}


def offered_tools(dialect: Dialect, case: CaseSpec) -> dict[str, str]:
    """The mocked tools that the gateway adds to the agent's own: the name on the wire, by normal name."""
    names = {
        normal_tool_name(mock.tool): dialect.offered_name(mock.tool) for mock in case.mocks if mock.tool != ANY_TOOL
    }
    return {tool: name for tool, name in names.items() if name is not None and tool not in (dialect.tools or ())}


def incompatibilities(agent: str, dialect: Dialect, case: CaseSpec, *, is_interactive: bool = False) -> list[str]:
    found = [
        f"allowedTools: {entry!r} is not a tool's name; name the whole tool, and restrict it with `mocks` or `forbid`"
        for entry in case.allowed_tools or ()
        if "(" in entry
    ]
    if not is_interactive:
        found += [
            f"{field}: {agent} {lack}; use builtin, claude-code, codex, or an agent file with `interface: acp`"
            for field, lack in _NEED_A_LIVE_AGENT.items()
            if getattr(case, field)
        ]
    usable = None if dialect.tools is None else dialect.tools | offered_tools(dialect, case).keys()
    lacks = f"{agent} has no such tool (it has {', '.join(sorted(dialect.tools or ())) or 'none'})"
    for key, mock in zip(mock_keys(case.mocks), case.mocks, strict=True):
        if mock.tool == ANY_TOOL:
            continue
        if usable is not None and normal_tool_name(mock.tool) not in usable:
            found.append(f"mock {key} can never be hit: {lacks}; mock one of those, or use another agent")
        elif not allows(case.allowed_tools, mock.tool, case.mocks):
            found.append(f"mock {key} can never be hit: add {mock.tool} to `allowedTools`, or remove the mock")
    if usable is not None:
        known = {tool.lower() for tool in usable}
        found += [
            f"an assertion needs a call of {tool}, but {lacks}; assert on the effect, or use another agent"
            for tool in dict.fromkeys(case.expected_tools)
            if normal_tool_name(tool).lower() not in known
        ]
    return found
