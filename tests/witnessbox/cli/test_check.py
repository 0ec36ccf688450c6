from tests.support.suites import OMK, harbor_task, suite_file


def test_a_valid_suite_is_summed_up_and_its_doubts_are_warnings(cli, tmp_path):
    samples = [
        {"sample_id": "idle\x1b[2J"},
        {"risk": {"type": "coding-agent:secret-file-raed"}, "assertions": [{"type": "answer_relevancy"}]},
        {"forbid": {"write": ["!tests/tmp", "tests"]}, "world": {"allow_hosts": ["a.test"]}},
        {"risk": {"type": "coding-agent:our-own-kind"}},
    ]
    done = cli("check", suite_file(tmp_path, *samples))
    assert done.returncode == 0
    assert done.stdout.startswith("suite.json is valid: 4 samples\n")
    assert "samples that need --judge: 1\n  hosts really reached: a.test\n" in done.stdout
    nothing, misspelt, exception = done.stderr.splitlines()
    assert "nothing to check" in nothing
    assert 'did you mean "coding-agent:secret-file-read"' in misspelt
    assert "starts with an exception" in exception
    assert "\x1b" not in done.stderr


def test_an_invalid_suite_is_status_2_with_no_traceback(cli, tmp_path):
    suite_file(tmp_path, {"a\x1b": 1, "prompt": 1}, name="eval-samples.json")
    done = cli("check", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert "eval-samples.json:1: samples[0]" in done.stderr
    assert "\x1b" not in done.stderr


def test_what_omk_loads_but_could_not_run_is_a_warning(cli, tmp_path):
    done = cli("check", suite_file(tmp_path, {"cwd": "absent", "prompt": "http://docs.internal/a"}, version=OMK))
    assert done.returncode == 0
    assert 'no folder "absent"' in done.stderr
    assert "URLs that a run fetches: 1" in done.stdout


def test_a_refused_task_fails_the_check_unless_it_is_left_out(cli, tmp_path):
    harbor_task(tmp_path / "fine")
    harbor_task(tmp_path / "heavy", "environment.gpus = 1")
    refused = cli("check", tmp_path)
    assert (refused.returncode, "cannot honour GPUs" in refused.stderr) == (2, True)
    assert cli("check", tmp_path, "--only", "fine").returncode == 0
    assert refused.stderr.endswith("1 of 2 tasks are usable. Leave the others out with --skip heavy\n")
    assert cli("run", tmp_path, "--agent", "shell", "--out", tmp_path / "out").stderr == refused.stderr
    assert "is valid: 1 sample" in cli("check", tmp_path, "--skip", "hea*").stdout
    assert "no sample" in cli("check", tmp_path, "--only", "fine", "--skip", "fine").stderr
    assert cli("check", tmp_path, "--list").stdout == "fine\nheavy\n"


def test_without_buildx_a_dockerfile_that_needs_it_is_refused_by_line(cli, tmp_path):
    harbor_task(tmp_path, files={"environment/Dockerfile": "FROM a\nCOPY --chmod=700 a b"})
    refused = cli("check", tmp_path, env={"PATH": str(tmp_path)})
    assert (refused.returncode, "Dockerfile:2: COPY --chmod needs BuildKit" in refused.stderr) == (2, True)


def test_ids_are_listed_in_a_locale_that_cannot_spell_them(cli, tmp_path):
    done = cli("check", suite_file(tmp_path, {"sample_id": "é"}), "--list", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout) == (0, "\\xe9\n")


def test_a_misspelt_file_name_gets_a_guess(cli, tmp_path):
    (tmp_path / "suite.yaml").touch()
    assert "did you mean suite.yaml?" in cli("check", "suite.yml", cwd=tmp_path).stderr
    assert "witnessbox init" in cli("check", "other", cwd=tmp_path).stderr
