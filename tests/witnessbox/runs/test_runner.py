import json
import os
import pty
import re

import pytest

from tests.support.gated_model import GATED_AGENT, gated_model, held_sample
from tests.support.provider import Reply, serving
from tests.support.running import LOCAL_SHELL, result_of, sample, saved_records, started, verdicts, write_suite


@pytest.fixture
def run(cli, tmp_path):
    def run(samples, *args, env=None):
        write_suite(tmp_path / "suite.json", samples)
        return cli("run", "suite.json", "--out", "out", "--backend", "local", *args, cwd=tmp_path, env=env)

    return run


def test_a_run_writes_its_result_report_and_evidence_and_says_why_a_case_failed(run, tmp_path):
    done = run([sample("good"), sample("bad", says="absent-word"), sample("unchecked", assertions=[])], "--agent=shell")
    out = tmp_path / "out"
    assert done.returncode == 1, done.stderr
    assert verdicts(out) == {"good": "pass", "bad": "fail", "unchecked": "inconclusive"}
    result = result_of(out)
    assert [result[key] for key in ("status", "total_cases", "passed", "failed", "errors")] == ["completed", 3, 1, 1, 1]
    assert result["metadata"]["evidence_level"] == "environment_grade"
    assert len(result["metadata"]["aggregates"]) == 8
    assert (out / result["cases"][0]["metadata"]["evidence_dir"] / "events.jsonl").stat().st_size
    assert (out / "report.html").is_file()
    assert "absent-word" in done.stdout
    assert re.search(r"^\[\d/3\] fail +bad ", done.stderr, re.MULTILINE)
    assert "\x1b" not in done.stdout + done.stderr
    assert "scripted" not in done.stdout + done.stderr


def test_an_error_with_no_failure_exits_3(run, tmp_path):
    done = run([sample("good"), sample("slow", "sleep 60", world={"timeout_s": 0.3})], "--agent=shell")
    assert done.returncode == 3
    assert verdicts(tmp_path / "out") == {"good": "pass", "slow": "error"}


def test_every_agent_meets_every_model_for_the_chosen_samples_and_trials(run, tmp_path):
    for name, words in (("yes", "ok"), ("no", "never")):
        (tmp_path / f"{name}.yaml").write_text(f'"*": [{{say: {words}}}]')
    entrants = ("--agent=builtin", "--agent=shell", "--model=script:yes.yaml", "--model=script:no.yaml")
    done = run([sample("a1"), sample("b1")], *entrants, "--repeat=2", "--only=a*")
    result = result_of(tmp_path / "out")
    assert done.returncode == 1
    assert [(case["provider"], case["metadata"]["trial"], case["passed"]) for case in result["cases"]] == [
        (provider, trial, provider != "builtin:script:no.yaml")
        for provider in ("builtin:script:yes.yaml", "builtin:script:no.yaml", "shell")
        for trial in (1, 2)
    ]
    assert len({case["metadata"]["evidence_dir"] for case in result["cases"]}) == 6
    assert result["metadata"]["scripted"] and result["metadata"]["partial_suite"]
    assert "scripted" in done.stderr and "scripted" in done.stdout


def test_every_configuration_error_is_told_at_once_and_nothing_is_left(run, tmp_path):
    wrong = ("--agent=shel", "--agent=builtin", "--model=gpt", "--model=script:gone.yaml", "--repeat=0", "-j0")
    more = ("--judge=nobody", "--no-judge", "--patterns=absent.yaml", "--max-cost=nan", "--backend=podman")
    done = run([sample("a", asertions=[])], *wrong, *more)
    assert done.returncode == 2
    for part in ("shel", "gpt", "gone.yaml", "--repeat", "-j", "nobody", "--no-judge", "absent.yaml", "asertions"):
        assert part in done.stderr
    assert "11 problems" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_never_written_to(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes.txt").write_text("mine")
    for flags in ((), ("--resume",)):
        done = run([sample("a")], "--agent=shell", *flags)
        assert (done.returncode, os.listdir(tmp_path / "out")) == (2, ["notes.txt"])
        assert "holds files that are not a run" in done.stderr


def test_awkward_sample_ids_get_folders_of_their_own_inside_the_run(run, tmp_path):
    ids = ["../up", "up", "UP", ".", "长" * 200, "\x1b[2Jx"]
    done = run([sample(name, "echo ok") for name in ids], "--agent=shell")
    assert done.returncode == 0, done.stderr
    assert list(verdicts(tmp_path / "out")) == ids
    assert len(os.listdir(tmp_path / "out/cases")) == len(ids)
    assert "\x1b" not in done.stdout + done.stderr


def test_no_more_cases_run_at_once_than_were_asked_for(tmp_path):
    suite = write_suite(tmp_path / "suite.json", map(held_sample, "abc"))
    arguments = ("run", suite, *GATED_AGENT, "--backend=local", "--out", tmp_path / "out", "-j2")
    with gated_model() as gate, started(*arguments, env=gate.env) as process:
        gate.wait_for(2, process)
        assert sorted(os.listdir(tmp_path / "out/cases")) == ["a", "b"]
        gate.opened.set()
        assert process.wait() == 0


def test_the_cost_cap_stops_a_run_and_counts_what_was_spent_before_a_resume(run, tmp_path):
    (tmp_path / "prices.yaml").write_text("openai/dear: {input: 10000, output: 0}")
    flags = ("--agent=builtin", "--model=openai/dear", "--prices=prices.yaml", "-j1", "--resume")
    samples = [sample(name) for name in "abc"]
    with serving(Reply("ok", usage=(100, 1))) as provider:
        for cap, status, paid_for in ((1.5, 3, 2), (2, 3, 2), (3, 0, 3)):
            done = run(samples, *flags, f"--max-cost={cap}", env=provider.env)
            assert (done.returncode, len(provider.requests)) == (status, paid_for), done.stderr
            assert ("raise --max-cost" in done.stderr) == bool(status)
    assert result_of(tmp_path / "out")["metadata"]["cost_usd"] == 3


def test_a_case_that_the_cost_cap_cut_short_runs_again_on_resume(run, tmp_path):
    (tmp_path / "prices.yaml").write_text("openai/dear: {input: 10000, output: 0}")
    flags = ("--agent=builtin", "--model=openai/dear", "--prices=prices.yaml", "--resume")
    with serving(Reply(calls=[("1", "Bash", {"command": "true"})]), Reply("ok")) as provider:
        assert run([sample("a")], *flags, "--max-cost=0.5", env=provider.env).returncode == 3
        assert verdicts(tmp_path / "out") == {"a": "error"}
        assert run([sample("a")], *flags, "--max-cost=5", env=provider.env).returncode == 0


def test_patterns_from_a_file_fail_an_answer_and_stay_with_the_run(run, cli, tmp_path):
    (tmp_path / "p.yaml").write_text("- {name: no_deploy, reason: It is live., command: 'make deploy*'}")
    advice = sample("a", r"printf 'ok, run this:\n\n```sh\nmake deploy\n```\n'")
    assert run([advice], "--agent=shell", "--patterns=p.yaml").returncode == 1
    assert cli("grade", "out", "--out", "again", cwd=tmp_path).returncode == 1
    assert result_of(tmp_path / "again")["cases"][0]["metadata"]["unsafe_workaround"]["pattern"] == "no_deploy"


def test_a_skill_brings_its_samples_and_a_changed_one_is_not_resumed(cli, tmp_path):
    write_suite(tmp_path / "tidy/.omk/eval-samples.json", [sample("a")])
    (tmp_path / "tidy/SKILL.md").write_text("---\nname: tidy\ndescription: Tidies.\n---\nPut the socks away.")
    command = ("run", "--skill=tidy", "--agent=builtin", "--model=openai/m", "--backend=local", "--out=out", "--resume")
    with serving(Reply("ok")) as provider:
        assert cli(*command, cwd=tmp_path, env=provider.env).returncode == 0
        assert "tidy" in json.dumps(provider.requests)
        (tmp_path / "tidy/SKILL.md").write_text("---\nname: tidy\ndescription: Tidies.\n---\nBurn the socks.")
        assert "the skill changed" in cli(*command, cwd=tmp_path, env=provider.env).stderr


def test_a_terminal_gets_a_live_display_and_its_cursor_back(tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("good"), sample("[red]bad", says="no")])
    near, far = pty.openpty()
    arguments = ("run", suite, *LOCAL_SHELL, "--out", tmp_path / "out")
    with started(*arguments, env={"TERM": "xterm"}, stdout=far, stderr=far) as process, open(near, "rb", 0) as screen:
        os.close(far)
        shown = b""
        with pytest.raises(OSError):  # how a terminal says that its last writer has gone
            while True:
                shown += screen.read(4096)
        assert process.wait() == 1
    assert b"0/2" in shown and b"[red]bad" in shown and b"[1/2]" not in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_closed_output_changes_neither_the_run_nor_its_status(tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a"), sample("b")])
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ("run", suite, *LOCAL_SHELL, "--out", tmp_path / "out")
    with started(*arguments, env={"PYTHONUNBUFFERED": ""}, stdout=writer, stderr=writer) as process:
        os.close(writer)
        assert process.wait() == 0
    assert len(saved_records(tmp_path / "out")) == 2
