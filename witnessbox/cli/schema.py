"""``witnessbox schema``."""

from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    suite = "suite"
    script = "script"
    agent = "agent"
    policy = "policy"
    result = "result"


def schema(name: Annotated[Format, typer.Argument(help="Which format to describe.")]) -> None:
    """Print the JSON Schema of a file format, for editors and validators."""
    from witnessbox.schemas import schema_text

    print(schema_text(name), end="")
