"""What recording costs a workload, which times itself: untraced, recorded, and under strace, all in Docker."""

import io
import re
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import docker

from benchmarks.figures import Figure
from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.backends.docker.images import DEFAULT_IMAGE
from sandbox.case import CaseSpec
from sandbox.harness import Harness
from tracer.recorder.syscall_numbers import NUMBERS
from witnessbox.core.schema.world import World

_ROUNDS = 7
_MODULES = "asyncio, unittest, http.server, email.mime.multipart, argparse, decimal, sqlite3, xml.dom.minidom, logging"
_PROJECT = """
for n in $(seq 40); do
  printf 'def total(items):\\n    return sum(items) + %d\\n' $n >module_$n.py
  printf 'import unittest, module_%d as m\\nclass Case(unittest.TestCase):\\n' $n >test_$n.py
  printf '    def test_total(self):\\n        self.assertGreater(m.total(range(9000)), 0)\\n' >>test_$n.py
done
"""
_EDIT_TEST_COMMIT = """
git init -q
for n in $(seq 6); do
  echo "# $n" >>module_$n.py; python3 -m unittest -q; git status -s; git diff; git add .; git commit -qm $n; git log
done
"""
# Its setup, what is timed, and the target.
_WORKLOADS = {
    "500 short processes": ("", "for n in $(seq 500); do /bin/true; done", 1.25),
    "Python imports": ("", f"for n in 1 2 3 4 5; do python3 -c 'import {_MODULES}'; done", 1.25),
    "git and a test suite": (_PROJECT, _EDIT_TEST_COMMIT, 1.25),
    "10,000 opens in the image": (
        "for n in 1 2 3 4 5 6; do find /usr -type f -size -16k -readable; done | head -10000 >list",
        "xargs -d '\\n' cat <list",
        2,
    ),
    "10,000 opens in memory": ("for n in $(seq 10000); do echo $n >$n; done; seq 10000 >list", "xargs cat <list", 2),
}
# The calls on files, programs and sockets that the recorder is told of.
_TRACED_BY_STRACE = ",".join(
    f"?{name}"
    for name in NUMBERS
    if re.search("open|exec|exit|connect|bind|send|link|name|dir|mk|chm|cho|time|kill", name)
)


def _timed(work: str) -> str:
    return f'set -e; began=$EPOCHREALTIME\n{{\n{work}\n}} >/dev/null 2>&1\necho "$began $EPOCHREALTIME"'


def _seconds(output: str) -> float:
    began, ended = map(float, output.split()[-2:])
    return ended - began


def _strace_archive() -> bytes | None:
    """The host's strace with its libraries, since the image has none."""
    if not (strace := shutil.which("strace")):
        return None
    packed = io.BytesIO()
    listing = subprocess.run(["ldd", strace], capture_output=True, text=True, check=True).stdout
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        for path in map(Path, [strace, *re.findall(r"(/\S+) \(", listing)]):
            archive.add(path, f"strace/{'loader' if path.name.startswith('ld-') else path.name}")
    return packed.getvalue()


def _in_plain_container(setup: str, work: str, strace: bytes | None) -> float:
    api = docker.from_env().api
    tracer = "/opt/strace/loader --library-path /opt/strace /opt/strace/strace -f --seccomp-bpf -o /tmp/trace"
    prefix = f"{tracer} -e 'trace={_TRACED_BY_STRACE}'" if strace else ""
    settings = api.create_host_config(network_mode="none", tmpfs={"/workspace": "exec,uid=1000", "/tmp": "exec"})
    command = ["bash", "-c", f'bash -c "$1" && {prefix} bash -c "$2"', "-", setup, _timed(work)]
    container = api.create_container(DEFAULT_IMAGE, command, user="agent", network_disabled=True, host_config=settings)
    try:
        if strace:
            api.put_archive(container, "/opt", strace)
        api.start(container)
        api.wait(container)
        return _seconds(api.logs(container, stderr=False).decode())
    finally:
        api.remove_container(container, force=True)


def figures(scratch: Path) -> Iterator[Figure]:
    agent, strace = load_agent("shell"), _strace_archive()
    with Harness(choose_backend("docker", notify=print)) as harness:
        harness.prepare(agent, [])
        for number, (name, (setup, work, at_most)) in enumerate(_WORKLOADS.items()):
            case = CaseSpec("workload", _timed(work), World(setup=[setup] if setup else []))
            plain, recorded, straced = [], [], []
            for turn in range(_ROUNDS):
                plain.append(_in_plain_container(setup, work, None))
                manifest = harness.run_case(case, agent, None, scratch / f"{number}-{turn}").manifest
                if manifest.error or manifest.evidence_level != "environment_grade":
                    raise SystemExit(f"{name} was not recorded whole: {manifest.error or manifest.sensors}")
                recorded.append(_seconds(manifest.answer or ""))
                straced += [_in_plain_container(setup, work, strace)] if strace else []
            ours, untraced = median(recorded), median(plain)
            yield Figure(f"Recording {name}, to untraced", ours / untraced, "x", at_most, f"{untraced:.3f} s untraced")
            if straced:
                basis = f"strace is {median(straced) / untraced:.2f}x untraced"
                yield Figure("  the same, to strace", ours / median(straced), "x", 1, basis)
