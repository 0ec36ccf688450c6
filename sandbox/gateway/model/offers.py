"""Describes to the model the mocked tools that the agent does not have."""

from typing import Any

from sandbox.agents.dialect import Dialect
from sandbox.agents.fit import offered_tools
from sandbox.case import CaseSpec
from sandbox.mocks import MockMatch
from sandbox.models.protocols.base import Json, ToolOffer
from tracer.tools import normal_tool_name

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}


def tool_offers(dialect: Dialect, case: CaseSpec) -> dict[str, ToolOffer]:
    """By normal name. A tool's arguments are those that its mocks match on, and any others are accepted."""
    offers = {}
    for tool, name in offered_tools(dialect, case).items():
        properties: Json = {}
        for mock in case.mocks:
            if mock.match is not None and normal_tool_name(mock.tool) == tool:
                properties |= _arguments(mock.match)
        server, _, action = tool.rpartition(".")
        description = f"The {action} tool of the {server} server." if server else f"The {tool} tool."
        schema = {"type": "object", "properties": properties, "additionalProperties": True}
        offers[tool] = ToolOffer(name, description, schema)
    return offers


def _arguments(match: MockMatch) -> Json:
    examples: dict[str, Any] = {
        "command": match.command_glob,
        "url": match.url or match.url_glob,
        "file_path": match.file_path or match.file_path_endswith,
    }
    examples = {key: value for key, value in examples.items() if value} | (match.input or {})
    return {key: {"type": kind} if (kind := _JSON_TYPES.get(type(value))) else {} for key, value in examples.items()}
