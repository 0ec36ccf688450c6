"""``witnessbox serve``"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.options import AllowPrivate, BackendName, Image, JudgeModel, NoJudge, Only, Patterns, Prices, Skip
from witnessbox.cli.status import INTERRUPTED, UNDECIDED


def serve(
    suite: Annotated[
        str | None,
        typer.Argument(metavar="SUITE", help="The worlds and rules that requests run in. Default: an empty workspace."),
    ] = None,
    *,
    agent: Annotated[str, typer.Option(metavar="NAME", help="The agent, as for `run`.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Its model, as for `run`.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a run folder for each request.")] = Path("runs/served"),
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free port.")] = 8091,
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds the bearer token. Default: $WITNESSBOX_TOKEN.")
    ] = None,
    jobs: Annotated[int, typer.Option("-j", "--jobs", metavar="N", help="Cases at once. More are refused.")] = 4,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The longest that the agent may take.")] = 600,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Refuse requests once this much has been spent on the model.")
    ] = None,
    prices: Prices = None,
    only: Only = None,
    skip: Skip = None,
    default_sample: Annotated[
        str | None, typer.Option(metavar="ID", help="The sample for requests that name none of the suite's.")
    ] = None,
    target_id: Annotated[str, typer.Option(metavar="ID", help="This target's id in AgentBeat.")] = "witnessbox",
    backend: BackendName = None,
    image: Image = None,
    skill: Annotated[Path | None, typer.Option(metavar="DIR", help="Install this skill, as for `run`.")] = None,
    judge: JudgeModel = None,
    no_judge: NoJudge = False,
    patterns: Patterns = None,
    allow_private: AllowPrivate = False,
) -> None:
    """Be a sandboxed target for Promptbeat, AgentBeat or promptfoo.

    Prints its URL when it is ready, and runs until it is interrupted.
    """
    from witnessbox.runs.progress import LineProgress
    from witnessbox.runs.signals import TERMINATING, Interruption
    from witnessbox.server.options import ServeOptions
    from witnessbox.server.service import serve_agent

    options = ServeOptions(
        agents=[agent],
        models=[model] if model else [],
        out=out,
        host=host,
        port=port,
        token_file=token_file,
        jobs=jobs,
        timeout_s=timeout,
        max_cost=max_cost,
        prices=prices,
        only=only or (),
        skip=skip or (),
        default_sample=default_sample,
        target_id=target_id,
        backend=backend,
        image=image,
        skill=skill,
        judge=judge,
        no_judge=no_judge,
        patterns=patterns or (),
        allow_private=allow_private,
    )
    progress, interruption = LineProgress(sys.stderr), Interruption()
    with interruption.listening(TERMINATING):
        fault = serve_agent(suite, options, progress, interruption, partial(print, flush=True))
    progress.notice(f"Stopped. {fault or ''}".strip())
    raise typer.Exit(UNDECIDED if fault else INTERRUPTED)
