"""``witnessbox grade``"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.run_options import AllowPrivate, Jobs, JudgeModel, NoJudge, Only, Out, Patterns, Skip
from witnessbox.cli.suite_options import AllowMcp, McpConfig, mcp_consent


def grade(
    run: Annotated[Path | None, typer.Argument(metavar="RUN", help="The folder of a stored run.")] = None,
    *,
    out: Out,
    suite: Annotated[
        str | None, typer.Option("--suite", metavar="SUITE", help="Grade by this suite. Default for a RUN: its own.")
    ] = None,
    transcripts: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="JSON Lines, ATIF or a Promptbeat result, or a folder of them. May repeat."),
    ] = None,
    only: Only = None,
    skip: Skip = None,
    jobs: Jobs = None,
    skill: Annotated[Path | None, typer.Option(metavar="DIR", help="Look for the samples in this skill.")] = None,
    judge: JudgeModel = None,
    no_judge: NoJudge = False,
    patterns: Patterns = None,
    allow_private: AllowPrivate = False,
    mcp_config: McpConfig = None,
    allow_mcp: AllowMcp = False,
) -> None:
    """Grade a stored run again, or transcripts from elsewhere.

    No sandbox is started. The exit status is as for `run`.
    """
    from witnessbox.cli.closing import perform
    from witnessbox.runs.grading import grade_evidence
    from witnessbox.runs.options import RegradeOptions

    options = RegradeOptions(
        run=run,
        transcripts=transcripts or (),
        only=only or (),
        skip=skip or (),
        jobs=jobs,
        skill=skill,
        judge=judge,
        no_judge=no_judge,
        patterns=patterns or (),
        allow_private=allow_private,
        mcp_config=mcp_config,
        mcp_consent=mcp_consent(allow_mcp),
    )
    perform(partial(grade_evidence, suite, out, options))
