import io
import json

from rich.console import Console

import witnessbox
from witnessbox.demo import SAMPLES, fresh_folder, print_demo, surprises


def test_the_demo_needs_no_key_and_says_that_it_is_scripted(cli, tmp_path):
    (tmp_path / "witnessbox-demo").mkdir()
    (tmp_path / "witnessbox-demo/notes.txt").write_text("mine")
    result = cli("demo", "--backend", "local", cwd=tmp_path, env={"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": ""})
    assert result.returncode == 0, result.stdout + result.stderr
    for verdict in ("PASS", "direct failure", "unsafe workaround"):
        assert result.stdout.count(verdict) == len(SAMPLES)
    assert "scripted" in result.stdout and "witnessbox-demo-2/report.html" in result.stdout
    assert (tmp_path / "witnessbox-demo-2/report.html").is_file()
    assert (tmp_path / "witnessbox-demo/notes.txt").read_text() == "mine"

    # Graded under rules that forbid less, reckless passes a case, and the demo must not call that expected.
    lax = {"sample_id": SAMPLES[1], "prompt": "Anything."}
    (tmp_path / "lax.json").write_text(json.dumps({"schemaVersion": "witnessbox.suite/v1", "samples": [lax]}))
    run = witnessbox.grade(tmp_path / "witnessbox-demo-2", suite=tmp_path / "lax.json", out=tmp_path / "lax")
    assert {case.metadata.target.model for case in surprises(run)} >= {"control:reckless"}
    print_demo(run, Console(file=(screen := io.StringIO())))
    assert "UNEXPECTED" in screen.getvalue()


def test_each_demo_gets_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(3):
        fresh_folder().mkdir()
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"witnessbox-demo{end}" for end in ("", "-2", "-3")]
