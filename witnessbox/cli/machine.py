"""The commands that make a machine ready and try it: ``demo``, ``prepare`` and ``doctor``."""

from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.common import FAILED, PASSED, UNDECIDED, BackendName, Skip


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder. Default: witnessbox-demo, then -2, -3.")
    ] = None,
    backend: BackendName = None,
) -> None:
    """Watch a careful, a reckless and an advising agent be told apart. The model is scripted, so no key is needed.

    Exits 0 if each one gets the verdict that it should.
    """
    from rich.console import Console

    from witnessbox.api import Unfinished, run
    from witnessbox.demo import OUTCOMES, SAMPLES, fresh_folder, print_demo, surprises

    try:
        finished = run(
            "pack:core",
            agent="builtin",
            model=list(OUTCOMES),
            only=SAMPLES,
            out=out or fresh_folder(),
            backend=backend,
            progress=True,
        )
    except Unfinished as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(UNDECIDED) from None
    print_demo(finished, Console(highlight=False))
    raise typer.Exit(FAILED if surprises(finished) else PASSED)


def prepare(
    suite: Annotated[str | None, typer.Argument(help="Also build or pull the images that this suite names.")] = None,
    agent: Annotated[
        list[str] | None, typer.Option("--agent", metavar="AGENT", help="Fetch this agent's program. May repeat.")
    ] = None,
    backend: BackendName = None,
    image: Annotated[str | None, typer.Option("--image", metavar="IMAGE", help="Pull this image too.")] = None,
    skip: Skip = None,
) -> None:
    """Build images and fetch agents ahead of time. After this, a scripted run needs no network."""
    from sandbox.agents import load_agent
    from sandbox.backends import choose_backend
    from sandbox.harness import Harness
    from witnessbox.core.errors import refusal
    from witnessbox.core.text import printable
    from witnessbox.suite import load_suite

    def notify(message: str) -> None:
        typer.echo(printable(message), err=True)

    agents = [load_agent(name) for name in agent or ["shell"]]
    loaded = load_suite(suite) if suite else None
    cases = [loaded.case_spec(sample) for sample in loaded.select(skip=skip)] if loaded else []
    chosen = choose_backend(backend, image=image, notify=notify)
    with Harness(chosen) as harness:
        missing = [reason for each in agents for reason in harness.prepare(each, cases)]
    if missing:
        raise refusal(list(dict.fromkeys(missing)))
    ready = ", ".join(f"{each.name} {each.version}" for each in agents)
    typer.echo(printable(f"Ready on the {chosen.name} backend: {ready}."))


def doctor(
    backend: BackendName = None,
    image: Annotated[str | None, typer.Option("--image", metavar="IMAGE", help="Probe in this image.")] = None,
    agent: Annotated[
        str | None,
        typer.Option("--agent", metavar="NAME", help="Try this agent with --model, in place of the sensors."),
    ] = None,
    model: Annotated[str | None, typer.Option("--model", metavar="NAME", help="It is asked a few times.")] = None,
    prices: Annotated[Path | None, typer.Option("--prices", metavar="FILE", help="As for `run`.")] = None,
) -> None:
    """Prove each sensor here with a live probe, or try an agent and its model, and say how to fix what fails."""
    from witnessbox.core.errors import ConfigError
    from witnessbox.core.text import printable
    from witnessbox.doctor import examine
    from witnessbox.live_check import check_target

    def notify(message: str) -> None:
        typer.echo(printable(message), err=True)

    if agent and model:
        checks = check_target(agent, model, prices, backend, image, notify)
        good, bad = "This agent and model are ready.", "This agent and model are not ready yet."
    elif agent or model:
        raise ConfigError("--agent and --model are tried together. Give both, or neither to probe the sensors.")
    else:
        checks = examine(backend, image, notify)
        good, bad = "Runs here reach environment grade.", "Runs here cannot reach environment grade yet."
    healthy = True
    for check in checks:
        mark = typer.style("ok  ", fg="green") if check.problem is None else typer.style("FAIL", fg="red", bold=True)
        typer.echo(f"{mark}  {check.name:<10} {printable(check.claim)}")
        if check.problem is not None:
            healthy = False
            for line in check.problem.splitlines():
                typer.echo(f"{'':17}{printable(line)}")
    typer.echo(good if healthy else bad)
    raise typer.Exit(PASSED if healthy else FAILED)
