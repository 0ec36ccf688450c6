import logging
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import witnessbox
from sandbox.harness import Harness
from sandbox.session.provision import draw_secrets
from tests.support.running import sample, verdicts, write_suite
from witnessbox.core.errors import Problems
from witnessbox.core.logs import log_to_file
from witnessbox.core.schema.world import Secret
from witnessbox.options import ServeOptions
from witnessbox.reports import write_report
from witnessbox.runs.execution import RunContext
from witnessbox.runs.progress import Progress
from witnessbox.runs.runner import open_runner
from witnessbox.server.scenarios import Scenarios, blank_suite
from witnessbox.server.target import ServedTarget

log = logging.getLogger("sandbox.example")


@pytest.mark.parametrize("place", ["sandbox.harness.Harness.run_case", "witnessbox.runs.grading.grade_case"])
def test_a_crash_leaves_its_traceback_in_the_log_and_no_secret(place, tmp_path, monkeypatch, caplog):
    key, [planted] = "a-key-of-no-known-shape", draw_secrets([Secret(name="pay", env="PAY")])

    def crash(*args, **kwargs):
        raise RuntimeError(f"choked on {key} {planted.value} http://me:hunter2@proxy.test \x1b[2J") from KeyError("why")

    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setattr(place, crash)
    suite = write_suite(tmp_path / "suite.json", [sample("a")])
    run = witnessbox.run(suite, agent="shell", backend="local", out=tmp_path / "out")
    assert "debug.log" in run.case("a").error
    for text in ((run.path / "debug.log").read_text(), caplog.text):
        assert "RuntimeError: choked on" in text and "KeyError: 'why'" in text and "in crash" in text
        assert not [secret for secret in (key, planted.value, "hunter2", "\x1b") if secret in text]
    # The calling program asked for no more than warnings.
    assert [record.levelname for record in caplog.records] == ["ERROR"]
    assert logging.getLogger("witnessbox").propagate and not logging.getLogger("witnessbox").handlers


def test_a_crash_in_a_served_case_is_an_error_and_the_next_request_runs(tmp_path, monkeypatch):
    options, suite = ServeOptions.from_keywords(agent="shell", backend="local", out=tmp_path), blank_suite()
    with open_runner(options, [], Problems(), Progress()) as runner:
        context = RunContext(Progress(), write_report)
        target = ServedTarget(options, suite, Scenarios(suite.samples, None), runner, context)
        with monkeypatch.context() as patch:
            patch.setattr(Harness, "run_case", lambda *args: 1 / 0)
            assert target.run("first", suite.samples[0], "echo hi").case.metadata.verdict == "error"
        assert target.run("second", suite.samples[0], "echo hi").case.response.strip() == "hi"
    assert "ZeroDivisionError" in (tmp_path / "first/debug.log").read_text()


def test_verbose_shows_the_log_and_a_finished_run_keeps_its_own(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a")])
    command = ("-v", "run", suite, "--agent=shell", "--backend=local", f"--out={tmp_path}/out", "--resume")
    assert "a: started" in cli(*command).stderr and verdicts(tmp_path / "out") == {"a": "pass"}
    written = (tmp_path / "out/debug.log").read_text()
    assert "a: pass" in written and "already complete" in cli(*command).stderr
    assert (tmp_path / "out/debug.log").read_text() == written


def test_runs_at_once_keep_their_lines_apart(tmp_path):
    both_open = Barrier(2)

    def work(name):
        with log_to_file(tmp_path / name):
            both_open.wait()
            log.debug("from %s", name)
            both_open.wait()
        return (tmp_path / name).read_text()

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(work, ["one", "two"])
    assert "from one" in first and "from two" not in first and "from two" in second


def test_a_log_that_is_a_link_is_not_followed(tmp_path):
    (tmp_path / "debug.log").symlink_to(tmp_path / "elsewhere")
    with log_to_file(tmp_path / "debug.log"):
        log.debug("a line")
    assert not (tmp_path / "elsewhere").exists()
