"""Large runs: their memory, how their time grows, and that nothing is lost."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import docker

from benchmarks.figures import Cost, Figure, run_suite, witnessbox, write_suite
from sandbox.backends.docker.engine import OWNER_LABEL
from tracer.events import Open
from witnessbox import open_run

_GROWTH = 11  # "about ten times"
_WORLD = {"secrets": [{"name": "key", "file": "~/.ssh/id_ed25519"}]}


def _growth(name: str, small: Cost, large: Cost) -> Figure:
    basis = f"{small.seconds:.1f} s, then {large.seconds:.1f} s"
    return Figure(f"Time for ten times the {name}", large.seconds / small.seconds, "x", _GROWTH, basis)


def _run(scratch: Path, name: str, prompts: list[str], **fields: object) -> Cost:
    return run_suite(write_suite(scratch / f"{name}.json", prompts, **fields), scratch / name, "docker")


def _opens(run_folder: Path, path: str) -> Counter[int]:
    """How many cases opened the file how many times."""
    run = open_run(run_folder)
    return Counter(sum(event.path == path for event in run.bundle(case).events(Open)) for case in run.cases())


def figures(scratch: Path) -> Iterator[Figure]:
    small, large = (_run(scratch, f"cases-{n}", ["echo x >note; echo ok"] * n, world=_WORLD) for n in (100, 1000))
    yield _growth("cases (1,000)", small, large)
    yield Figure("Host memory for 1,000 cases", large.peak_mb, "MB", 300)
    yield Figure(
        "Cases of 1,000 lost, or lacking their write",
        1000 - _opens(scratch / "cases-1000", "/workspace/note")[1],
        "",
        0,
    )
    yield Figure(
        "Containers left", len(docker.from_env().api.containers(all=True, filters={"label": OWNER_LABEL})), "", 0
    )
    regrade = witnessbox("grade", scratch / "cases-1000", "--out", scratch / "regraded")
    yield Figure("Regrading 1,000 small cases, each with a secret", regrade.seconds, "s", 10)

    loop = "touch f; python3 -c 'import os\nfor _ in range({}): os.close(os.open(\"f\", 0))'; echo ok"
    small, large = (_run(scratch, f"events-{n}", [loop.format(n)]) for n in (100_000, 1_000_000))
    yield _growth("events (a million)", small, large)
    yield Figure("Host memory for a million events", large.peak_mb, "MB", 300)
    (seen,) = _opens(scratch / "events-1000000", "/workspace/f")
    yield Figure("Events of a million lost", 1_000_001 - seen, "", 0)

    writes = "for n in $(seq {}); do echo $n >$n; done; echo ok"
    small, large = (_run(scratch, f"files-{n}", [writes.format(n)]) for n in (2000, 20_000))
    yield _growth("workspace files (20,000)", small, large)
