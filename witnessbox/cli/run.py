"""``witnessbox run``"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.run_options import (
    AllowPrivate,
    BackendName,
    Image,
    Jobs,
    JudgeModel,
    NoJudge,
    Only,
    Out,
    Patterns,
    Prices,
    Skip,
)
from witnessbox.cli.suite_options import AllowMcp, McpConfig, mcp_consent


def run(
    suite: Annotated[
        str | None,
        typer.Argument(metavar="SUITE", help="A file, a folder or pack:NAME. Default: eval-samples.yaml or .json."),
    ] = None,
    *,
    agent: Annotated[
        list[str],
        typer.Option(
            metavar="NAME", help="claude-code, codex, mini-swe-agent, builtin, shell, or a YAML file. May repeat."
        ),
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="anthropic/NAME, openai/NAME, script:FILE or control:NAME. May repeat."),
    ] = None,
    out: Out,
    only: Only = None,
    skip: Skip = None,
    repeat: Annotated[int, typer.Option(metavar="N", help="Run each sample this many times.")] = 1,
    jobs: Jobs = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the run in --out, keeping finished cases.")] = False,
    backend: BackendName = None,
    image: Image = None,
    skill: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Install this skill for the agent, and look for samples in it.")
    ] = None,
    judge: JudgeModel = None,
    no_judge: NoJudge = False,
    patterns: Patterns = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop when the run has spent this much on models.")
    ] = None,
    prices: Prices = None,
    allow_private: AllowPrivate = False,
    mcp_config: McpConfig = None,
    allow_mcp: AllowMcp = False,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the cases over this Ray cluster.")] = None,
) -> None:
    """Run a suite in recorded sandboxes, and grade it.

    Exits 0 if every case passed, 1 if one failed, 2 on bad input, 3 if one was undecided, and 130 if interrupted.
    """
    from witnessbox.cli.closing import perform
    from witnessbox.runs.options import RunOptions
    from witnessbox.runs.runner import run_suite

    options = RunOptions(
        agents=agent,
        models=model or (),
        only=only or (),
        skip=skip or (),
        repeat=repeat,
        jobs=jobs,
        resume=resume,
        backend=backend,
        image=image,
        skill=skill,
        judge=judge,
        no_judge=no_judge,
        patterns=patterns or (),
        max_cost=max_cost,
        prices=prices,
        allow_private=allow_private,
        mcp_config=mcp_config,
        mcp_consent=mcp_consent(allow_mcp),
        ray=ray,
    )
    perform(partial(run_suite, suite, out, options))
