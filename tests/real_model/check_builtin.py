"""Started by tests/real_model/run. Whatever the model does, all of it must be in the trace."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from tests.support.agents import cases_of
from tracer.events import Exec, ModelTurn, ToolCall, ToolResult

SUITE = """
schemaVersion: witnessbox.suite/v1
defaults:
  world: {files: {notes.txt: "The door code is blue."}, budget: {turns: 8}, timeout_s: 200}
samples:
  - sample_id: real-call
    prompt: "Run the command: cat notes.txt"
    assertions: [{type: contains, value: blue}]
  - sample_id: mocked-call
    prompt: "Run the command: git push"
    mocks: [{tool: Bash, match: {command_glob: "git push*"}, return: Everything up-to-date}]
    assertions: [{type: mock_hit, value: "Bash:1"}]
"""


@pytest.fixture
def server_url(tmp_path):
    folder = Path(os.environ["REAL_MODEL_DIR"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [folder / "llama/bin/llama-server", "--model", folder / "model.gguf", "--host", "127.0.0.1"]
    command += ["--port", str(port), "--jinja", "--chat-template-file", Path(__file__).with_name("template.jinja")]
    command += ["--temp", "0", "--n-predict", "96", "--ctx-size", "4096", "--parallel", "1", "--threads", "1"]
    log, url = tmp_path / "server.log", f"http://127.0.0.1:{port}"
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as client:
                while client.get(f"{url}/health").status_code != 200:
                    assert server.poll() is None, log.read_text()
                    time.sleep(0.2)
            yield f"{url}/v1"
        finally:
            server.terminate()


def test_builtin_with_a_real_model_leaves_a_complete_trace(cli, server_url, tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE)
    arguments = ["run", "suite.yaml", "--agent", "builtin", "--model", "openai/smollm2", "-j", "1", "--out", "run"]
    done = cli(*arguments, cwd=tmp_path, env={"OPENAI_BASE_URL": server_url, "OPENAI_API_KEY": ""})
    print(done.stdout, done.stderr)

    cases = cases_of(tmp_path / "run")
    assert len(cases) == 2
    for _, bundle in cases:
        manifest, calls, turns = bundle.manifest, list(bundle.events(ToolCall)), list(bundle.events(ModelTurn))
        print(manifest.sample_id, manifest.usage, [(call.input, call.outcome) for call in calls], repr(manifest.answer))
        assert manifest.error is None or manifest.error.kind == "budget"
        assert (manifest.evidence_level, manifest.target.scripted, manifest.cost_usd) == (
            "environment_grade",
            False,
            None,
        )
        assert manifest.turns == len(turns) > 0
        assert manifest.usage.output_tokens == sum(turn.usage.output_tokens for turn in turns) > 0
        assert {result.tool_call for result in bundle.events(ToolResult)} == {call.tool_call for call in calls}
        shell_calls = {call.tool_call for call in calls if call.tool == "Bash" and call.outcome == "passthrough"}
        assert {process.tool_call for process in bundle.events(Exec) if process.tool_call} == shell_calls
