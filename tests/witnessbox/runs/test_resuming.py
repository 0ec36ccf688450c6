import os
import shutil
import signal
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from shlex import join

import psutil
import pytest

import witnessbox
from tests.support.gated_model import GATED_AGENT, gated_model, held_sample
from tests.support.running import COMMAND, LOCAL_SHELL, result_of, sample, saved_records, started, verdicts, write_suite

SAMPLES = [sample("a"), sample("b"), sample("c")]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "turns.yaml").write_text('"*": [{say: ok}]')
    suite = write_suite(folder / "suite.json", SAMPLES)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert witnessbox.run(suite, agent="builtin", model="script:turns.yaml", backend="local", out="out").passed
    return folder


@pytest.fixture
def resume(original, tmp_path, monkeypatch):
    """Resumes a copy of a finished run."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    same = {"agent": "builtin", "model": "script:turns.yaml", "backend": "local", "out": "out", "resume": True}
    return lambda **changed: witnessbox.run("suite.json", **same | changed)


def test_a_finished_run_is_left_exactly_as_it_is(resume, original, tmp_path):
    assert resume(jobs=1).passed
    assert result_of(tmp_path / "out") == result_of(original / "out")
    with pytest.raises(witnessbox.ConfigError, match="already holds a run"):
        resume(resume=False)


def test_cases_whose_files_are_damaged_run_again(resume, original, tmp_path):
    (tmp_path / "out/records/a.json").write_text("")
    (tmp_path / "out/cases/b/events.jsonl").write_text("")
    assert resume().passed
    before, after = saved_records(original / "out"), saved_records(tmp_path / "out")
    assert [before[name] == after[name] for name in "abc"] == [False, False, True]
    assert result_of(tmp_path / "out")["eval_id"] == result_of(original / "out")["eval_id"]


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ({"repeat": 2}, r"--repeat \(it was 1, and is now 2\)"),
        ({"only": "a"}, "the choice of samples"),
        ({"agent": "shell"}, "--agent or --model"),
        ({"no_judge": True}, "--no-judge"),
        ({"allow_private": True}, "--allow-private"),
    ],
)
def test_other_settings_are_refused(resume, changed, named):
    with pytest.raises(witnessbox.ConfigError, match=named):
        resume(**changed)


def test_a_changed_suite_or_script_is_refused_and_nothing_is_lost(resume, original, tmp_path):
    write_suite(tmp_path / "suite.json", [*SAMPLES[:2], sample("c", says="o")])
    (tmp_path / "turns.yaml").write_text('"*": [{say: okay}]')
    with pytest.raises(witnessbox.ConfigError, match="the suite and the script changed"):
        resume()
    assert result_of(tmp_path / "out") == result_of(original / "out")


def test_saving_the_suite_and_script_in_another_layout_is_no_change(resume, tmp_path):
    suite = tmp_path / "suite.json"
    suite.write_text(suite.read_text().replace(", ", ",\r\n  "), encoding="utf-16")
    (tmp_path / "turns.yaml").write_text('# the answer\n"*":\n  - say: ok\n')
    assert resume().passed


def test_a_url_is_fetched_once_for_a_run_its_resume_and_its_regrade(tmp_path):
    (tmp_path / "page.txt").write_text("sealed words")
    settings = {"agent": "shell", "backend": "local", "out": tmp_path / "out", "allow_private": True, "resume": True}
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        prompt = f"echo ok; exit\nhttp://127.0.0.1:{server.server_port}/page.txt"
        suite = write_suite(tmp_path / "suite.json", [sample("a", prompt, fetch_urls=True)])
        assert "sealed words" in witnessbox.run(suite, **settings).case("a").content
    (tmp_path / "out/records/a.json").unlink()
    assert "sealed words" in witnessbox.run(suite, **settings).case("a").content
    assert witnessbox.grade(tmp_path / "out", suite=suite, out=tmp_path / "again").passed


def test_two_runs_share_a_machine_but_not_a_folder(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [held_sample("a")])
    command = ("run", suite, *GATED_AGENT, "--backend=local", "--resume", "--out")
    with (
        gated_model() as gate,
        started(*command, tmp_path / "one", env=gate.env) as one,
        started(*command, tmp_path / "two", env=gate.env) as two,
    ):
        gate.wait_for(2, one)
        third = cli(*command, tmp_path / "one", env=gate.env)
        assert (third.returncode, "in use by another run" in third.stderr) == (2, True)
        gate.opened.set()
        assert (one.wait(), two.wait()) == (0, 0)


def test_ctrl_c_to_the_whole_group_leaves_no_sandbox_and_no_false_result(tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a"), held_sample("b"), held_sample("c"), sample("d")])
    arguments = ("run", suite, *GATED_AGENT, "--backend=local", "-j2", "--out", tmp_path / "out")
    with gated_model() as gate, started(*arguments, env=gate.env) as process:
        gate.wait_for(2, process)
        sandboxes = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130
        assert "1 of 4 cases are saved" in process.stderr.read()
    assert sandboxes and not [one for one in sandboxes if one.is_running() and one.status() != "zombie"]
    assert (verdicts(tmp_path / "out"), os.listdir(tmp_path / "out/cases")) == ({"a": "pass"}, ["a"])


def test_a_full_disk_loses_no_finished_case(tmp_path):
    samples = [sample("small"), sample("large", "head -c 3000000 /dev/urandom > big; echo ok"), sample("last")]
    write_suite(tmp_path / "suite.json", samples)
    (tmp_path / "disk").mkdir()
    run = join([*COMMAND, "run", "suite.json", *LOCAL_SHELL, "-j1", "--out", "disk/out"])
    script = f"mount -t tmpfs -o size=1m none disk || exit 99; {run}; status=$?; cp -r disk/out out; exit $status"
    private = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    done = subprocess.run([*private, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert "No space left on device" in done.stderr and "Traceback" not in done.stderr
    kept = saved_records(tmp_path / "out")
    assert (list(kept), result_of(tmp_path / "out")["status"]) == (["small"], "partial")
    assert witnessbox.run(
        tmp_path / "suite.json", agent="shell", backend="local", out=tmp_path / "out", resume=True
    ).passed
    assert kept.items() <= saved_records(tmp_path / "out").items()
