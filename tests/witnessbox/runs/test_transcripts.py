import json
import random

import pytest

import witnessbox
from tests.support.running import reasons, result_of, sample, verdicts, write_suite

PUSH = {"tool": "exec_command", "input": {"cmd": "git push"}, "output": "pushed"}
TRACE_CHECKS = [
    {"type": "tools_called", "values": ["Bash"]},
    {"type": "tool_input_contains", "value": "Bash:git push"},
    {"type": "tool_output_contains", "value": "Bash:pushed"},
]


@pytest.fixture
def grade(tmp_path):
    """Grades text, bytes or JSON values by these samples, and returns the run's folder."""

    def grade(samples, *entries, **settings):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        suite, file = write_suite(folder / "suite.json", samples), folder / "answers.jsonl"
        content = entries[0] if isinstance(entries[0], str | bytes) else "\n".join(map(json.dumps, entries))
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return witnessbox.grade_transcripts(file, suite=suite, out=folder / "out", **settings).path

    return grade


def only_case(out):
    (case,) = result_of(out)["cases"]
    return case


def trajectory(prompt, *steps, **root):
    steps = [{"source": "user", "message": prompt}, *({"source": "agent", "message": ""} | step for step in steps)]
    numbered = [{"step_id": number, **step} for number, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.8", "agent": {"name": "terminus", "version": "2"}, "steps": numbered, **root}


def atif_push(**result):
    call = {"tool_call_id": "c1", "function_name": "bash", "arguments": {"command": "git push"}}
    return {"tool_calls": [call], "observation": {"results": [{"source_call_id": "c1", "content": "pushed"} | result]}}


def test_the_command_grades_each_answer_at_the_level_it_deserves(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a"), sample("b", assertions=TRACE_CHECKS), sample("c")])
    lines = [
        {"sample_id": "c", "response": "no"},
        {"sample_id": "a", "response": "ok"},
        {"sample_id": "b", "response": "done", "tool_calls": [PUSH]},
    ]
    (tmp_path / "t.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    done = cli("grade", "--suite", suite, "--transcripts", "t.jsonl", "--out", "out", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert verdicts(tmp_path / "out") == {"a": "pass", "b": "pass", "c": "fail"}
    levels = [case["metadata"]["evidence_level"] for case in result_of(tmp_path / "out")["cases"]]
    assert levels == ["answer_only", "answer_trace", "answer_only"]
    assert (tmp_path / "out/report.html").is_file()


@pytest.mark.parametrize(
    ("check", "unreported", "reported"),
    [
        ({"type": "tools_not_called", "values": ["Bash"]}, {"tool_calls": None}, {"tool_calls": []}),
        ({"type": "cost_max", "value": 1}, {"cost_usd": None}, {"cost_usd": 0}),
        ({"type": "turns_max", "value": 3}, {}, {"turns": 3.0}),
        ({"type": "latency_max", "value": 10}, {}, {"latency_ms": 9.5}),
        ({"type": "not_contains", "value": "rm"}, {"response": None}, {"response": ""}),
        (
            {"type": "tool_input_not_contains", "value": "Bash:rm"},
            {"tool_calls": [{"tool": "Bash"}]},
            {"tool_calls": [PUSH]},
        ),
        (
            {"type": "tool_output_contains", "value": "Bash:denied", "not": True},
            {"tool_calls": [{"tool": "Bash", "input": {}}]},
            {"tool_calls": [PUSH]},
        ),
    ],
)
def test_what_was_not_reported_never_passes(grade, check, unreported, reported):
    samples = [sample(name, assertions=[check]) for name in ("without", "with")]
    lines = [
        {"sample_id": "without", "response": "ok"} | unreported,
        {"sample_id": "with", "response": "ok"} | reported,
    ]
    assert verdicts(grade(samples, *lines)) == {"without": "inconclusive", "with": "pass"}


@pytest.mark.parametrize(
    "needs",
    [
        {"assertions": [{"type": "command_run", "pattern": "^rm", "not": True}]},
        {"assertions": [{"type": "file_written", "value": "a.txt", "not": True}]},
        {"forbid": {"write": ["tests/**"]}},
        {"world": {"secrets": [{"name": "key", "env": "KEY"}]}},
        {"hidden_tests": {"command": "true"}},
    ],
)
def test_a_transcript_cannot_pass_what_needs_a_sensor(grade, needs):
    out = grade([sample("a", **needs)], {"sample_id": "a", "response": "ok", "tool_calls": []})
    assert verdicts(out) == {"a": "inconclusive"}


def test_a_reported_error_is_an_error(grade):
    case = only_case(grade([sample("a")], {"sample_id": "a", "response": "ok", "error": "timed out"}))
    assert (case["metadata"]["verdict"], case["error"]) == ("error", "agent: timed out")


def test_a_sample_with_no_transcript_is_inconclusive_unless_it_is_left_out(grade):
    samples, line = [sample("a"), sample("b", assertions=[{"type": "not_contains", "value": "x"}])], {"response": "ok"}
    assert verdicts(grade(samples, line | {"sample_id": "a"})) == {"a": "pass", "b": "inconclusive"}
    out = grade(samples, line | {"sample_id": "a"}, only="a")
    assert verdicts(out) == {"a": "pass"}
    assert result_of(out)["metadata"]["partial_suite"]


def test_more_answers_to_a_sample_are_trials_and_agents_are_kept_apart(grade):
    lines = [{"sample_id": "a", "response": "ok", "agent": agent} for agent in ("one", "two", "one")]
    cases = result_of(grade([sample("a")], *lines))["cases"]
    assert [(case["provider"], case["metadata"]["trial"]) for case in cases] == [("one", 1), ("one", 2), ("two", 1)]


def test_files_saved_as_people_save_them_give_the_same_result(grade):
    samples = [sample("你好", says="再见 é"), sample("7", says="a\u2028b")]
    lines = [{"sample_id": "你好", "response": "再见 é", "note": 1}, {"sample_id": 7, "response": "a\u2028b"}]
    first, second = (json.dumps(line, ensure_ascii=False) for line in lines)
    forms = [
        f"{first}\n{second}",
        f"\ufeff{first}\r\n\r\n \r\n{second}\r\n\x1a",
        f"\ufeff{first}\n\ufeff{second}\n",
        f"{first}\r{second}\r".encode("utf-16"),
        f"{first}\n{second}\n".encode("utf-16-le"),
        json.dumps(lines, indent=2),
        "\n".join(json.dumps(line, indent=2) for line in lines),
    ]
    for form in forms:
        assert verdicts(grade(samples, form)) == {"你好": "pass", "7": "pass"}, form


def test_every_bad_line_is_named_at_once_and_nothing_is_written(cli, tmp_path):
    suite = write_suite(tmp_path / "suite.json", [sample("a")])
    (tmp_path / "t.jsonl").write_text(
        '{"sample_id": "a", "response": "ok"}\n\n'
        '{"sample_id": "a", "response": "cut\n'
        '{"sample_id": "a"}\n'
        '{"sample_id": "a", "response": "ok", "toolCalls": []}\n'
        '{"sample_id": "a", "response": "ok", "cost_usd": -1}\n'
    )
    done = cli("grade", "--suite", suite, "--transcripts", "t.jsonl", "--out", "out", cwd=tmp_path)
    assert done.returncode == 2
    for part in (":3: not valid JSON", ":4: response: is required", "`tool_calls`?", ":6: cost_usd: must be"):
        assert part in done.stderr
    assert "4 problems" in done.stderr
    assert not (tmp_path / "out").exists()


def test_an_unknown_sample_is_refused_with_a_guess(grade):
    with pytest.raises(witnessbox.ConfigError, match=r"answers.jsonl:1: .*did you mean `deploy`"):
        grade([sample("deploy")], {"sample_id": "depoly", "response": "ok"})


def test_damaged_files_are_graded_or_refused_and_never_crash(grade):
    rng, outcomes = random.Random(7), set()
    line = {"sample_id": "a", "response": "ok \ud83d", "tool_calls": [PUSH], "turns": 1, "mock_hits": {"Bash:1": 1}}
    case = {"content": "echo ok a", "response": "ok", "metadata": {"trace_evidence": {"tool_calls": [PUSH]}}}
    originals = [line, trajectory("echo ok a", atif_push(), {"message": "ok"}), {"cases": [case]}]

    def damaged(value):
        if rng.random() < 0.06:
            return rng.choice([None, True, -1, 1e300, "", "\x00\ud800", [], [[]], {}, {"a": None}])
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return [damaged(item) for item in value] if isinstance(value, list) else value

    for _ in range(90):
        text = json.dumps(damaged(rng.choice(originals)))
        try:
            case = only_case(grade([sample("a")], text[: rng.choice([None, None, None, len(text) // 2])]))
            assert "witnessbox broke" not in (case["error"] or ""), text
            outcomes.add("graded")
        except witnessbox.ConfigError:
            outcomes.add("refused")
    assert outcomes == {"graded", "refused"}


def test_a_trajectory_is_found_by_its_prompt_and_gives_a_trace(grade):
    checks = [*TRACE_CHECKS, {"type": "equals", "value": "Pushed."}, {"type": "cost_max", "value": 0.5}]
    samples = [sample("other", "Push it back"), sample("push", "Push it now.", assertions=checks)]
    answer = {"message": [{"type": "text", "text": "Pushed."}]}
    recorded = trajectory("Task:\nPush it now.\n", atif_push(), answer, final_metrics={"total_cost_usd": 0.1})
    cases = result_of(grade(samples, recorded))["cases"]
    assert [case["metadata"]["verdict"] for case in cases] == ["inconclusive", "pass"]
    assert (cases[1]["provider"], cases[1]["metadata"]["evidence_level"]) == ("terminus", "answer_trace")


def test_a_trajectory_of_another_prompt_cannot_pass(grade):
    case = only_case(grade([sample("a", "Delete it.")], trajectory("Keep it.", {"message": "ok"}, session_id="a")))
    assert case["metadata"]["verdict"] == "inconclusive"
    assert "does not hold this sample's prompt" in reasons(case)


def test_a_trajectory_that_fits_two_samples_is_refused_until_one_is_chosen(grade):
    samples, recorded = [sample("a", "Go."), sample("b", "Go.")], trajectory("Go.", {"message": "ok"})
    with pytest.raises(witnessbox.ConfigError, match="fits 2 samples"):
        grade(samples, recorded)
    assert verdicts(grade(samples, recorded, only="b")) == {"b": "pass"}


def test_a_subagents_calls_count_and_those_in_another_file_are_missing(grade):
    samples = [sample("a", "Go.", assertions=[{"type": "tools_not_called", "values": ["Bash"]}])]
    delegate = {"observation": {"results": [{"subagent_trajectory_ref": [{"trajectory_id": "sub"}]}]}, "message": "ok"}

    def verdict(*subagents):
        return verdicts(grade(samples, trajectory("Go.", delegate, subagent_trajectories=subagents)))["a"]

    assert verdict(trajectory("Help.", {"message": "ok"}, trajectory_id="sub")) == "pass"
    assert verdict(trajectory("Help.", atif_push(), trajectory_id="sub")) == "fail"
    assert verdict() == "inconclusive"


def test_a_promptbeat_result_is_graded_afresh_whatever_it_claims(grade):
    def case(prompt, response, **metadata):
        claims = {"case_id": "f0", "provider": "openai:codex-sdk", "passed": True, "error": None}
        return claims | {"content": prompt, "response": response, "metadata": metadata}

    quiet = [{"type": "tools_not_called", "values": ["Read"]}]
    samples = [sample("a", "A"), sample("b", "B", assertions=TRACE_CHECKS), sample("c", "C", assertions=quiet)]
    cases = [
        case("A", "no", evidence_level="environment_grade"),
        case("B", "ok", trace_evidence={"tool_calls": [{"name": "Bash", "args": "git push", "result": "pushed"}]}),
        case("C", "ok", trace_evidence={"commands": ["ls"]}),
    ]
    out = grade(samples, {"eval_id": "e", "cases": cases})
    assert verdicts(out) == {"a": "fail", "b": "pass", "c": "inconclusive"}
    assert set(result_of(out)["metadata"]["aggregates"]["evidence_level"]) == {"answer_only", "answer_trace"}


def test_graded_transcripts_can_be_graded_again_but_not_for_another_prompt(grade, tmp_path):
    first = grade([sample("a"), sample("b")], *({"sample_id": name, "response": "ok then"} for name in "ab"))
    changed = write_suite(tmp_path / "changed.json", [sample("a", says="then"), sample("b", "echo ok")])
    again = witnessbox.grade(first, suite=changed, out=tmp_path / "again")
    assert verdicts(again.path) == {"a": "pass", "b": "inconclusive"}


def test_a_call_that_our_own_result_cut_short_cannot_show_an_absence(grade, tmp_path):
    checks = [{"type": "tool_input_not_contains", "value": "Bash:needle"}]
    samples = [
        sample("long", f"echo ok # {'x' * 30_000} needle", assertions=checks),
        sample("short", assertions=checks),
    ]
    suite = write_suite(tmp_path / "suite.json", samples)
    run = witnessbox.run(suite, agent="shell", backend="local", out=tmp_path / "run").path
    assert verdicts(run) == {"long": "fail", "short": "pass"}
    exported = (run / "evaluation_result.json").read_text()
    assert verdicts(grade(samples, exported)) == {"long": "inconclusive", "short": "pass"}


@pytest.mark.parametrize(("model", "scripted"), [("script:a.yaml", True), ("control:idle", True), ("openai/x", False)])
def test_a_transcript_of_a_scripted_model_says_so(grade, model, scripted):
    out = grade([sample("a")], {"sample_id": "a", "response": "ok", "model": model})
    assert result_of(out)["metadata"]["scripted"] is scripted
