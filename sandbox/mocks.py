"""omk's tool-call mocks."""

from typing import Any

from pydantic import Field

from tracer.strict import StrictModel, Text


class MockMatch(StrictModel):
    command_glob: Text | None = None
    url: Text | None = None
    url_glob: Text | None = None
    file_path: Text | None = None
    file_path_endswith: Text | None = None
    input: dict[str, Any] | None = None
    input_contains: Text | None = None


class ToolMock(StrictModel):
    tool: Text
    match: MockMatch | None = None
    result: str | dict[str, Any] | None = Field(None, alias="return")
    return_file: Text | None = None
    return_seq: list[str | dict[str, Any]] | None = Field(None, min_length=1)
