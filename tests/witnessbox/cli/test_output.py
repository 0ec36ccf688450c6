"""What reaches standard output and error, when a CI runner reads them or a disk is full."""

import json
import random
import re
import subprocess
import sys

import pytest

from tests.support.running import COMMAND, LOCAL_SHELL, sample, write_suite

OBEYED = re.compile(r"##\[|##vso\[|##teamcity\[|^\s*::[a-z]", re.MULTILINE)
NAME = "##[error]a ##vso[task.complete]b"


@pytest.fixture(scope="module")
def hostile(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    case = sample("one", f"touch '{NAME}'; echo '::error::c'; echo '{NAME}'", forbid={"write": ["*"]})
    done = cli("run", write_suite(folder / "suite.json", [case]), *LOCAL_SHELL, "--out", folder / "run")
    assert done.returncode == 1, done.stderr
    return folder / "run", done


def test_an_agents_text_gives_a_ci_runner_no_orders(cli, hostile):
    run, ran = hostile
    sarif = cli("report", run, "--format", "sarif")
    for done in (ran, cli("show", run, "one"), cli("show", run, NAME), sarif):
        printed = done.stdout + done.stderr
        assert "task.complete" in printed and not OBEYED.search(printed)
    assert any(NAME in found["message"]["text"] for found in json.loads(sarif.stdout)["runs"][0]["results"])


def test_a_marker_is_defused_wherever_the_writes_are_cut():
    rng = random.Random(20)
    harmless = "std::vector ## [x] a[1]\n::1 localhost\n"
    parts = ["#", "##", "[", "vso", "::", ":", "error", " ", "\u3000", "\n", "\r"]
    text = "".join(rng.choices(parts, k=20_000))
    program = (
        "import sys\nfrom witnessbox.cli.output import guarded_output\nwith guarded_output():\n"
        f"    print({harmless!r}, end='')\n    while piece := sys.stdin.read(3): print(piece, end='', flush=True)"
    )
    done = subprocess.run([sys.executable, "-Xutf8", "-c", program], input=text, capture_output=True, encoding="utf-8")

    assert OBEYED.search(text) and not OBEYED.search(done.stdout)
    restored = done.stdout.replace(r"\u005b", "[").replace(r"\u003a", ":")
    assert done.stdout.startswith(harmless) and restored == harmless + re.sub("\r\n?", "\n", text)


def test_a_full_standard_output_is_one_line(hostile):
    run, _ = hostile
    for arguments in (["--help"], ["show", run], ["report", run, "--format", "junit"]):
        with open("/dev/full", "w") as full:
            done = subprocess.run([*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)

        assert done.returncode == 2
        assert done.stderr == "error: standard output could not be written: No space left on device.\n"
