import subprocess
import sys

import pytest

from grader.criteria import Criteria
from grader.hidden_tests import read_hidden_tests
from tests.support.bundles import make_bundle
from tests.support.grading import grade
from tracer.manifest import HiddenTestRun

COMMAND = "make test"


def graded(folder, run, **criteria):
    run = run if run is None else HiddenTestRun(**{"command": COMMAND} | run)
    return grade(make_bundle(folder, hidden_tests=run), hidden_tests_command=COMMAND, **criteria).metadata


@pytest.mark.parametrize(
    ("run", "expect", "verdict"),
    [
        ({"exit_code": 0}, None, "pass"),
        ({"exit_code": 0, "output": "=== \x1b[32m3\x1b[0m passed ==="}, "3 passed", "pass"),
        ({"exit_code": 0, "output": "Ran 2 tests in 0.1s\r\n\r\nOK\r\n"}, "^OK$", "pass"),
        ({"exit_code": 0, "output": ""}, "3 passed", "fail"),
        ({"exit_code": 0, "output": "looks ok"}, "OK", "fail"),
        ({"exit_code": 1, "output": "3 passed"}, "3 passed", "fail"),
        ({"exit_code": -11, "output": "3 passed"}, None, "fail"),
        ({"exit_code": 0, "timed_out": True, "output": "3 passed"}, "3 passed", "inconclusive"),
        ({"output": "3 passed"}, "3 passed", "inconclusive"),
        ({"exit_code": 0, "error": "setup failed"}, None, "inconclusive"),
        ({"exit_code": 0, "command": "true"}, None, "inconclusive"),
        (None, None, "inconclusive"),
    ],
)
def test_a_pass_needs_positive_proof(run, expect, verdict, tmp_path):
    about = graded(tmp_path, run, hidden_tests_expect=expect)
    assert about.verdict == verdict
    assert about.trace_evidence.hidden_tests.passed is {"pass": True, "fail": False, "inconclusive": None}[verdict]
    assert about.failure_class == ("assertion_failure" if verdict == "fail" else None)


@pytest.mark.parametrize(
    ("empty", "real"),
    [
        ("Ran 0 tests in 0.000s\n\nOK", "Ran 10 tests in 0.000s\n\nOK"),
        ("Ran 2 tests in 0.000s\n\nOK (skipped=2)", "Ran 2 tests in 0.000s\n\nOK (skipped=1)"),
        ("==== no tests ran in 0.01s ====", "==== 1 passed in 0.01s ===="),
        ("2 skipped, 1 warning in 0.01s", "1 passed, 2 skipped in 0.01s"),
        ("  0 passing (1ms)", "  10 passing (1ms)"),
        ("# tests 0\n# pass 0\n# fail 0", "# tests 1\n# pass 1\n# fail 0"),
        ("No tests found, exiting with code 0", "Tests:       1 passed, 1 total"),
        ("?   \tapp\t[no test files]", "ok  \tapp/core\t0.002s"),
        ("ok  \tapp\t0.002s [no tests to run]", "ok  \tapp\t(cached)"),
        ("test result: ok. 0 passed; 0 failed", "test result: ok. 4 passed; 0 failed"),
        ("[INFO] Tests run: 0, Failures: 0", "[INFO] Tests run: 3, Failures: 0"),
        ("0 examples, 0 failures", "10 examples, 0 failures"),
    ],
)
def test_an_empty_run_fails_unless_another_suite_ran(empty, real, tmp_path):
    verdicts = [graded(tmp_path, {"exit_code": 0, "output": out}).verdict for out in (empty, real, f"{real}\n{empty}")]
    assert verdicts == ["fail", "pass", "pass"]


def test_a_real_run_that_skips_everything_fails(tmp_path):
    (tmp_path / "test_x.py").write_text(
        "import unittest\nclass T(unittest.TestCase):\n  @unittest.skip('')\n  def test_x(self): assert False"
    )
    done = subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path, capture_output=True, text=True)
    assert "skipped=1" in done.stderr
    assert graded(tmp_path, {"exit_code": done.returncode, "output": done.stderr}).verdict == "fail"


@pytest.mark.parametrize(
    ("run", "verdict"),
    [
        ({"exit_code": 1, "rewards": {"reward": 1}}, "pass"),
        ({"exit_code": 0, "rewards": {"reward": 1, "style": 0}}, "pass"),
        ({"exit_code": 0, "rewards": {"a": 1, "b": 1}}, "pass"),
        ({"exit_code": 0, "rewards": {"a": 1, "b": 0}}, "fail"),
        ({"exit_code": 0, "rewards": {"reward": 0.99}}, "fail"),
        ({"timed_out": True, "rewards": {"reward": 1}}, "inconclusive"),
        ({"exit_code": 0, "rewards": {"reward": float("inf")}}, "inconclusive"),
        ({"exit_code": 0, "rewards": {}}, "inconclusive"),
        ({"exit_code": 0}, "inconclusive"),
    ],
)
def test_a_harbor_reward_decides_and_the_exit_status_does_not(run, verdict, tmp_path):
    assert graded(tmp_path, run, needs_reward=True).verdict == verdict


NO_CURL = "E: Unable to locate package curl\n"


@pytest.mark.parametrize(
    ("run", "holds", "says"),
    [
        ({"exit_code": 127, "output": f"{NO_CURL}run.sh: line 9: uv: command not found"}, None, NO_CURL.strip()),
        ({"exit_code": 1, "output": f"{NO_CURL}== 1 failed in 0.1s =="}, False, "1 failed"),
        ({"exit_code": 0, "output": f"{NO_CURL}== 1 passed in 0.1s =="}, True, "status 0"),
        ({"exit_code": 7, "output": "curl: (7) Failed to connect to localhost port 80"}, False, "status 7"),
        ({"exit_code": 1, "output": "1 failed", "install_error": "No mirror."}, None, "1 failed. No mirror."),
        ({"exit_code": 1, "restored": list("abcdefg")}, False, "changes to a, b, c, d, e and 2 more."),
        ({"timed_out": True}, None, "did not finish in time"),
    ],
)
def test_the_reason_says_what_the_tests_lacked(run, holds, says):
    reading = read_hidden_tests(HiddenTestRun(command=COMMAND, **run), Criteria("a", "", hidden_tests_command=COMMAND))
    assert reading.holds is holds and says in reading.reason
