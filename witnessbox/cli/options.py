"""The options that several commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.core.text import printable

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


Image = Annotated[str | None, typer.Option("--image", metavar="NAME", help="The image for samples that name none.")]
Prices = Annotated[
    Path | None, typer.Option("--prices", metavar="FILE", help="Prices of models, to add to the built-in ones.")
]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or empty folder for the run.")]
BackendName = Annotated[
    str | None, typer.Option("--backend", metavar="docker|local", help="Default: Docker if it answers, else local.")
]
Only = Annotated[
    list[str] | None, typer.Option("--only", metavar="ID", help="Only these samples: an id or a glob. May repeat.")
]
Skip = Annotated[
    list[str] | None, typer.Option("--skip", metavar="ID", help="Leave these samples out: an id or a glob. May repeat.")
]
Jobs = Annotated[
    int | None,
    typer.Option("-j", "--jobs", metavar="N", help="Cases at once. Default: 4, or on Ray one per CPU."),
]
JudgeModel = Annotated[
    str | None, typer.Option("--judge", metavar="MODEL", help="The model that scores rubrics and judged assertions.")
]
NoJudge = Annotated[bool, typer.Option("--no-judge", help="Drop the checks that need a judge. The result says so.")]
Patterns = Annotated[
    list[Path] | None,
    typer.Option("--patterns", metavar="FILE", help="More unsafe-workaround patterns. May repeat."),
]
AllowPrivate = Annotated[
    bool, typer.Option("--allow-private", help="Let allowed hosts and URLs lead to loopback or private addresses.")
]
