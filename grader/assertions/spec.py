"""An assertion as a suite writes it."""

from typing import Any, Literal

from pydantic import Field

from tracer.strict import StrictModel, Text


class Assertion(StrictModel):
    type: str
    value: str | float | None = None
    values: list[Text] | None = None
    pattern: str | None = None
    flags: str | None = None
    json_schema: dict[str, Any] | None = Field(None, alias="schema")
    weight: float = 1
    fn: str | None = None
    reference: str | None = None
    threshold: float | None = None
    negated: bool = Field(False, alias="not")
    mode: Literal["all", "any"] = "all"
    children: "list[Assertion] | None" = None
    n: float | None = None
    path: str | None = None
