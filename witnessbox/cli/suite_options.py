"""The options that every command that reads a suite shares."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.display import printable

McpConfig = Annotated[
    Path | None,
    typer.Option("--mcp-config", metavar="FILE", help="MCP servers that fetch the private URLs in prompts."),
]
AllowMcp = Annotated[
    bool,
    typer.Option("--allow-mcp", help="Start the MCP servers in the project's .mcp.json or eval.yaml without asking."),
]


def mcp_consent(allowed: bool) -> Callable[[str], bool]:
    """Says yes if --allow-mcp was given. Otherwise asks at the terminal, and says no if there is none."""

    def ask(question: str) -> bool:
        return allowed or (sys.stdin.isatty() and typer.confirm(printable(question), err=True))

    return ask
