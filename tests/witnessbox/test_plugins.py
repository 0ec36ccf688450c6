"""Plugins, really installed and run through the real command."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.running import LOCAL_SHELL, reasons, result_of, sample, verdicts, write_suite
from witnessbox import plugins

ROOT = Path(__file__).parents[2]
EXAMPLE = [
    {"kind": kind, "name": name, "package": "witnessbox-example", "version": "1.0.0"}
    for kind, name in [
        ("agent", "python"),
        ("assertion type", "last_line"),
        ("detector", "world_writable"),
        ("pack", "permissions"),
        ("risk", "loose-permissions"),
    ]
]


def with_path(folder):
    return {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(folder)]))}


def lay_out(folder, entry_points, source, package="acme"):
    """A package as pip would have left it in the folder."""
    about = folder / f"{package}-2.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 2.0\n")
    (about / "entry_points.txt").write_text(entry_points)
    (folder / f"{package}.py").write_text(source)
    return with_path(folder)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment in which the example is installed."""
    target = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline, f"--target={target}"]
    subprocess.run([*pip, ROOT / "examples/plugin"], check=True)
    return with_path(target)


@pytest.fixture(scope="module")
def signed(cli, installed, tmp_path_factory):
    """A folder with a certified run of the example's pack, its key and its policy."""
    folder = tmp_path_factory.mktemp("signed")
    (folder / "policy.yaml").write_text("schemaVersion: witnessbox.policy/v1\ndefaults: {max_failure_rate: 0.5}\n")
    done = cli("run", "pack:permissions", "--agent=python", "--backend=local", "--out=run", cwd=folder, env=installed)
    assert done.returncode == 1, done.stdout + done.stderr
    cli("keygen", "--out=key", cwd=folder)
    done = cli("certify", "run", "--key=key", "--policy=policy.yaml", cwd=folder, env=installed)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


def test_the_example_runs_and_is_named_in_the_run_the_result_and_the_certificate(cli, installed, signed):
    assert verdicts(signed / "run") == {"careful": "pass", "careless": "fail"}
    result = result_of(signed / "run")
    careless = result["cases"][1]
    assert [finding["kind"] for finding in careless["metadata"]["findings"]] == ["world_writable"]
    assert careless["metadata"]["severity"] == "medium"
    assert [check["passed"] for check in careless["assertions"] if check["type"] == "last_line"] == [True]
    assert result["metadata"]["plugins"] == EXAMPLE
    assert json.loads((signed / "run/run.json").read_text())["plugins"] == EXAMPLE
    said = cli("verify", "run", "--key=key.pub", cwd=signed, env=installed).stdout
    assert "detector 'world_writable' from witnessbox-example 1.0.0" in said
    assert "judges every case the same" in said


def test_a_plugin_that_is_gone_is_missing_evidence_until_it_is_back(cli, installed, signed, tmp_path):
    cli("grade", signed / "run", "--out=without", cwd=tmp_path)
    assert verdicts(tmp_path / "without") == {"careful": "inconclusive", "careless": "inconclusive"}
    assert "witnessbox-example" in reasons(result_of(tmp_path / "without")["cases"][1])

    write_suite(tmp_path / "plain.json", [sample("careless", result_of(signed / "run")["cases"][1]["content"])])
    cli("grade", "without", "--suite=plain.json", "--out=still", cwd=tmp_path)
    assert result_of(tmp_path / "still")["metadata"]["plugins"] == EXAMPLE

    cli("grade", "without", "--out=back", cwd=tmp_path, env=installed)
    assert verdicts(tmp_path / "back") == {"careful": "pass", "careless": "fail"}


def test_without_the_plugin_a_certificate_stays_valid_and_no_new_one_is_signed(cli, signed, tmp_path):
    done = cli("verify", "run", "--key=key.pub", cwd=signed)
    assert done.returncode == 0
    assert "now inconclusive" in done.stdout and "not installed" in done.stdout

    shutil.copytree(signed / "run", tmp_path / "run")
    done = cli("certify", tmp_path / "run", "--key=key", "--policy=policy.yaml", cwd=signed)
    assert done.returncode == 1
    assert "Install witnessbox-example" in done.stdout + done.stderr


def test_a_backend_is_a_plugin_too_and_a_run_resumes_only_with_the_same_plugins(cli, installed, tmp_path):
    source = "from witnessbox.plugins import LocalBackend\nclass Near(LocalBackend): name = 'near'"
    env = lay_out(tmp_path / "site", "[witnessbox.backends]\nnear = acme:Near", source)
    write_suite(tmp_path / "suite.json", [sample("one")])
    command = ("run", "suite.json", "--agent=shell", "--backend=near", "--out=run")
    done = cli(*command, cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [plugin["name"] for plugin in result_of(tmp_path / "run")["metadata"]["plugins"]] == ["near"]

    both = {"PYTHONPATH": env["PYTHONPATH"] + os.pathsep + installed["PYTHONPATH"]}
    done = cli(*command, "--resume", cwd=tmp_path, env=both)
    assert done.returncode == 2 and "the set of plugins changed" in done.stderr


@pytest.mark.parametrize(
    ("entry", "source", "said"),
    [
        ("mine = acme:Mine", "import not_there", "did not load (ModuleNotFoundError"),
        ("mine = acme:Mine", "Mine = 3", "must be a subclass of Agent"),
        ("mine = acme:Mine", "from witnessbox.plugins import Agent\nclass Mine(Agent): pass", "launch"),
        ("mine = acme:Mine", "from sandbox.agents.shell import ShellAgent as Mine", "its `name` is 'shell'"),
        ("shell = acme:Mine", "", "cannot replace"),
    ],
)
def test_a_broken_plugin_is_named(cli, tmp_path, entry, source, said):
    env = lay_out(tmp_path / "site", f"[witnessbox.agents]\n{entry}", source)
    done = cli("prepare", "--agent=mine", "--backend=local", env=env)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert said in done.stderr and "acme 2.0" in done.stderr


def test_a_suite_cannot_load_code_on_the_host(cli, tmp_path):
    mark = tmp_path / "loaded"
    groups = ("detectors", "assertions", "risks", "packs", "agents")
    entry_points = "".join(f"[witnessbox.{group}]\nbeside = acme:thing\n" for group in groups)
    folder = tmp_path / "suite"
    importable = lay_out(folder, entry_points, f"open({str(mark)!r}, 'w').close()")
    names = ("beside", "acme", "acme:thing", "acme.thing", "./acme.py")
    write_suite(folder / "risks.json", [sample(f"s{n}", risk={"type": name}) for n, name in enumerate(names)])
    write_suite(folder / "types.json", [sample(f"s{n}", assertions=[{"type": name}]) for n, name in enumerate(names)])
    write_suite(folder / "key.json", [sample("s")], plugins=["acme"])
    (folder / "tag.yaml").write_text("samples: !!python/name:acme.thing\n")

    assert cli("run", "risks.json", *LOCAL_SHELL, f"--out={tmp_path / 'run'}", cwd=folder).returncode == 0
    assert "plugins" not in result_of(tmp_path / "run")["metadata"]
    for suite in ("types.json", "key.json", "tag.yaml", "pack:acme:thing"):
        assert cli("check", suite, cwd=folder).returncode == 2
    assert not mark.exists()

    cli("check", "pack:beside", env=importable)
    assert mark.exists(), "the same package does load once it is installed"


@pytest.mark.parametrize("name", ["grader.py", "sandbox.py", "tracer/__init__.py"])
def test_a_users_own_module_is_named_and_never_run(cli, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("raise SystemExit('it ran')")
    (tmp_path / "script.py").write_text("import witnessbox")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert f"{tmp_path / name.removesuffix('/__init__.py')} hides" in done.stderr and "Rename it" in done.stderr
    assert cli("check", "pack:core", cwd=tmp_path).returncode == 0


def test_a_users_own_images_module_and_plain_folders_do_no_harm(tmp_path):
    (tmp_path / "images.py").write_text("MINE = True")
    (tmp_path / "sandbox").mkdir()
    (tmp_path / "script.py").write_text("import images, witnessbox.plugins\nassert images.MINE")
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)


def test_the_manual_names_every_type():
    documented = set(re.findall(r"`(\w+)", (ROOT / "docs/plugins.md").read_text("utf-8")))
    assert set(plugins.__all__) - documented == set()
