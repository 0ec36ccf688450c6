"""``witnessbox prepare``"""

from typing import Annotated

import typer

from witnessbox.cli.run_options import BackendName, Skip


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
    from tracer.documents import refusal
    from witnessbox.display import printable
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
