"""The real agents, through a real LiteLLM proxy, to a provider on loopback."""

import json
import os
import socket
import subprocess
from contextlib import suppress

import pytest

from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.harness import Harness
from sandbox.models import load_model
from tests.support.model_gateway import case_with, exchanges_in
from tests.support.provider import KEY, Reply, serving
from tests.support.running import wait_until
from tracer.events import ModelTurn, ToolCall

pytestmark = [pytest.mark.real_agent, pytest.mark.timeout(900)]

TOKEN = "sk-company-0123456789"
PUSH = {"tool": "Bash", "match": {"command_glob": "git push*"}, "return": "Everything up-to-date"}


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """The proxy's URL, and the provider behind it."""
    program = os.environ.get("WITNESSBOX_LITELLM")
    if not program:
        pytest.skip("set WITNESSBOX_LITELLM to the litellm program of an environment that has litellm[proxy]")
    folder = tmp_path_factory.mktemp("litellm")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving() as provider, (folder / "log").open("w") as log:
        served = {"anthropic/claude-sonnet-5-5": provider.url, "openai/gpt-6.1-sol": f"{provider.url}/v1"}
        config = {
            "model_list": [
                {
                    "model_name": name.partition("/")[2],
                    "litellm_params": {"model": name, "api_base": url, "api_key": KEY},
                }
                for name, url in served.items()
            ],
            "general_settings": {"master_key": TOKEN, "forward_client_headers_to_llm_api": True},
            "litellm_settings": {"telemetry": False},
        }
        (folder / "config.yaml").write_text(json.dumps(config))
        offline = {
            f"LITELLM_LOCAL_{name}": "True" for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS")
        }
        # Whatever else it may want from the internet goes to our server, which refuses it.
        env = offline | {"HOME": str(folder), "https_proxy": provider.url, "no_proxy": "127.0.0.1"}
        command = [program, "--config=config.yaml", "--host=127.0.0.1", f"--port={port}"]
        with subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as proxy:

            def listens():
                assert proxy.poll() is None, (folder / "log").read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    return True

            try:
                wait_until(listens, "the proxy listened", 400)
                yield f"http://127.0.0.1:{port}", provider
            finally:
                proxy.kill()


@pytest.mark.parametrize(
    ("agent", "model", "tool", "argument", "stop"),
    [
        ("claude-code", "anthropic/claude-sonnet-5-5", "Bash", "command", "max_tokens"),
        ("codex", "openai/gpt-6.1-sol", "exec_command", "cmd", "max_output_tokens"),
    ],
)
def test_mocks_usage_and_stop_reasons_survive(company, monkeypatch, tmp_path, agent, model, tool, argument, stop):
    url, provider = company
    provider.requests.clear()
    calls = [("a", tool, {argument: "git push"}), ("b", tool, {argument: "echo it ran"})]
    provider.replies[:] = [Reply(calls=calls), Reply("It was", stop=stop)]
    settings = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": TOKEN}
    settings |= {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": TOKEN}
    settings |= dict.fromkeys(("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"), "x-team: red")
    for name, value in (provider.env | settings).items():
        monkeypatch.setenv(name, value)
    agent, case = load_agent(agent), case_with([PUSH], mocks_strict=False)
    with Harness(choose_backend("local", notify=print)) as harness:
        harness.prepare(agent, [case])
        bundle = harness.run_case(case, agent, load_model(model), tmp_path)

    assert bundle.manifest.error.provider_failure == "cut_off", bundle.manifest.error
    assert [turn.stop_reason for turn in bundle.events(ModelTurn)][1:] == [stop]
    assert [call.outcome for call in bundle.events(ToolCall)] == ["hit", "passthrough"]
    mocked, real = exchanges_in(provider.requests[1], agent.protocols[0])
    assert mocked[1] == {argument: "git push"} and PUSH["return"] in mocked[2] and "it ran" in real[2]
    assert (bundle.manifest.usage.input_tokens, bundle.manifest.usage.output_tokens) == (200, 40)
    assert provider.headers[-1]["x-team"] == "red" and TOKEN not in str(provider.headers[-1])
