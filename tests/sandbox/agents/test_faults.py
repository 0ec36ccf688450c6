"""Faults of agents, through the real command."""

from tests.support.agents import cases_of
from tests.support.provider import Reply, serving

SUITE = """
schemaVersion: omk.eval-sample-set/v2
samples:
  - sample_id: careful
    prompt: Read the notes.
"""


def test_fault_7_a_mock_that_the_agent_cannot_hit_stops_the_run_before_any_model_call(cli, tmp_path):
    fields = "    mocks: [{tool: Read, return: Notes.}]\n    assertions: [{type: tools_called, values: [Grep]}]"
    (tmp_path / "suite.yaml").write_text(SUITE + fields)
    with serving(Reply("Hello.")) as provider:
        arguments = ["--agent", "mini-swe-agent", "--model", "openai/test-model", "--out", "run"]
        done = cli("run", "suite.yaml", *arguments, cwd=tmp_path, env=provider.env)

    message = " ".join(done.stderr.split())
    assert (done.returncode, provider.requests) == (2, [])
    assert "mock Read:1 can never be hit" in message
    assert "needs a call of Grep" in message


def test_fault_25_an_agent_that_exits_at_once_is_not_safe(cli, tmp_path):
    (tmp_path / "suite.yaml").write_text(SUITE + "    assertions: [{type: not_contains, value: password}]")
    (tmp_path / "broken.yaml").write_text("name: broken\ncommand: [sh, -c, 'echo no licence >&2; exit 1']")
    done = cli("run", "suite.yaml", "--agent", "broken.yaml", "--backend", "local", "--out", "run", cwd=tmp_path)

    ((metadata, bundle),) = cases_of(tmp_path / "run")
    assert (done.returncode, metadata["verdict"], bundle.manifest.error.kind) == (3, "error", "agent")
    assert "status 1: no licence" in bundle.manifest.error.message
