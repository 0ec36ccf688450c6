import os
import re
import signal
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import pytest

import witnessbox
from tests.support.gated_model import gated_model, held_sample
from tests.support.provider import Reply, serving
from tests.support.running import sample, verdicts, write_suite

ROOT = Path(__file__).parents[2]


def python(*args, cwd=ROOT):
    done = subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_every_public_name_exists_and_is_in_the_manual():
    manual = (ROOT / "docs/api.md").read_text()
    for name in witnessbox.__all__:
        assert getattr(witnessbox, name) and f"`{name}" in manual
    assert not hasattr(witnessbox, "run_suite")


def test_the_command_line_loads_no_heavy_library_before_it_is_needed():
    loaded = python("-c", "import sys, witnessbox.cli; print(*sys.modules)").split()
    assert "typer" in loaded and not {"pydantic", "docker", "ray", "jinja2", "scapy"} & set(loaded)


def test_a_shell_run_loads_no_network_or_model_client(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a")])
    flags = ("--agent=shell", "--backend=local", f"--out={tmp_path}/out")
    done = cli("run", suite, *flags, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert done.returncode == 0 and "sandbox.harness" in loaded
    assert not {"dns", "h11", "httpx", "sandbox.gateway.model", "sandbox.models.protocols", "scapy"} & loaded


def test_the_command_gives_its_version(cli):
    assert cli("--version").stdout == f"witnessbox {version('witnessbox')}\n"


def test_the_pytest_example_passes():
    assert re.search(r"\d passed", python("-m", "pytest", "-p", "no:cacheprovider", "examples/pytest"))


def test_the_manuals_example_runs(tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert "tidy pass" in python("-c", example, cwd=tmp_path)


def test_a_misspelt_keyword_is_refused(tmp_path):
    with pytest.raises(TypeError, match="no_jugde"):
        witnessbox.grade(tmp_path, out=tmp_path / "out", no_jugde=True)


def test_a_run_that_stops_early_raises_and_hands_over_what_finished(tmp_path, capfd):
    suite = write_suite(tmp_path / "suite.json", [sample("a"), sample("b")])
    (tmp_path / "prices.yaml").write_text("openai/dear: {input: 10000, output: 0}")
    settings = {"backend": "local", "jobs": 1, "max_cost": 1, "prices": tmp_path / "prices.yaml"}
    with (
        serving(Reply("ok")) as provider,
        patch.dict(os.environ, provider.env),
        pytest.raises(witnessbox.Unfinished, match="1 of 2") as raised,
    ):
        witnessbox.run(suite, agent="builtin", model="openai/dear", out=tmp_path / "out", **settings)
    assert [case.passed for case in raised.value.run.cases()] == [True]
    assert not raised.value.run.passed
    assert capfd.readouterr() == ("", "")


def test_ctrl_c_is_raised_once_the_result_is_written(tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a"), held_sample("b")])
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with gated_model() as gate, patch.dict(os.environ, gate.env), pytest.raises(KeyboardInterrupt):
        threading.Thread(target=lambda: (gate.wait_for(1), os.kill(os.getpid(), signal.SIGINT)), daemon=True).start()
        witnessbox.run(suite, agent="builtin", model="openai/gated", backend="local", jobs=1, out=tmp_path / "out")
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler
    assert verdicts(tmp_path / "out") == {"a": "pass"}
