"""How often a signal makes a call fail with EINTR on a busy machine: recorded, and in a plain container."""

import os
from collections.abc import Iterator
from pathlib import Path

import docker

from benchmarks.figures import Figure
from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.backends.docker.images import DEFAULT_IMAGE
from sandbox.case import CaseSpec
from sandbox.harness import Harness

_TRIES = 200
_KILLS = f"""sh -c 'n=0; for i in $(seq {_TRIES}); do
  sleep 30 & a=$!; sleep 30 & b=$!; sleep 30 & c=$!; sleep 0.03; kill $a $b $c 2>/dev/null || n=$((n+1))
done; echo $n'"""
# Perl's handlers have no SA_RESTART. Each try is a child that ends while its parent opens files.
_OPENS = f"""perl -e '$SIG{{CHLD}} = sub {{ $ended = 1 }}; for (1..{_TRIES}) {{
  $ended = 0; fork or exit; open(F, "/etc/passwd") or $n++ until $ended; wait
}} print $n + 0, $/'"""
_WORKLOADS = {"`kill` of three jobs in sh": _KILLS, "Perl's opens as a child ends": _OPENS}


def _under_load(work: str) -> str:
    return f"for n in $(seq {2 * (os.cpu_count() or 1)}); do while :; do :; done & done\n{work}\nkill $(jobs -p)"


def figures(scratch: Path) -> Iterator[Figure]:
    agent = load_agent("shell")
    with Harness(choose_backend("docker", notify=print)) as harness:
        harness.prepare(agent, [])
        for number, (name, work) in enumerate(_WORKLOADS.items()):
            script = _under_load(work)
            plain = docker.from_env().containers.run(
                DEFAULT_IMAGE,
                ["bash", "-c", script],
                user="agent",
                network_mode="none",
                network_disabled=True,
                remove=True,
            )
            manifest = harness.run_case(CaseSpec("workload", script), agent, None, scratch / str(number)).manifest
            if manifest.error or manifest.answer is None:
                raise SystemExit(f"{name} did not finish: {manifest.error}")
            recorded, untraced = (100 * int(count) / _TRIES for count in (manifest.answer, plain))
            yield Figure(f"EINTR in {name}", recorded, "%", untraced, f"of {_TRIES}; the target is a plain container's")
