import pickle

import pytest

from sandbox.agents import load_agent
from sandbox.models import ModelError, RunBudget, agree_protocol, load_model, problems
from sandbox.models.budget import Price
from sandbox.models.completion import complete
from tests.support.model_gateway import PROTOCOLS, Client, as_providers_own, case_with, live_model
from tests.support.provider import KEY, OTHER_SETTINGS, Failure, Reply, serving
from tracer.events import ToolCall, Usage
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.world import Budget, World


@pytest.fixture(autouse=True)
def no_provider_settings(monkeypatch):
    for variable in OTHER_SETTINGS:
        monkeypatch.delenv(variable, raising=False)
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.delenv(f"{provider}_API_KEY", raising=False)
        monkeypatch.delenv(f"{provider}_BASE_URL", raising=False)


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "turns.yaml").write_text(text)
        return load_model(f"script:{tmp_path}/turns.yaml")

    return write


@pytest.mark.parametrize("name", ["gpt-5", "google/gemini", "openai/", "script:", "openai/a\nb"])
def test_a_bad_name_lists_the_good_forms(name):
    with pytest.raises(ConfigError, match="anthropic/NAME, openai/NAME or script:FILE"):
        load_model(name)


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://a.test", "http://a.test:port", "http://[", "http://"])
def test_a_bad_base_url_names_its_variable(monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(ConfigError, match="OPENAI_BASE_URL"):
        load_model("openai/x")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a:\n  - says: hi", r"turns.yaml:2: a\[0\].says"),
        ("a:\n  - {}", "give `say`, `calls` or both"),
        ("a: []", "turns.yaml:1: a"),
        ("- say: hi", "turns.yaml:1"),
        ("a:\n  - calls: [{input: {}}]", "tool"),
    ],
)
def test_a_bad_script_says_where(script, text, words):
    with pytest.raises(ConfigError, match=words):
        script(text)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("stream", [False, True])
def test_a_script_plays_in_every_protocol(script, protocol, stream):
    model = script(
        "'*': [{say: Other.}]\n"
        "sample:\n"
        "  - {say: Looking., calls: [{tool: Bash, input: {command: ls}}, {tool: Odd}], usage: {input_tokens: 7}}\n"
        "  - say: Found."
    )
    client = Client(protocol, pickle.loads(pickle.dumps(model)), case_with(), stream=stream)

    assert [client.turn() and client.text for _ in range(3)] == ["Looking.", "Found.", "(end of script)"]
    assert [(call.tool, call.input) for call in client.evidence.of(ToolCall)] == [
        ("Bash", {"command": "ls"}),
        ("Odd", {}),
    ]
    summary = client.gateway.close()
    assert (summary.usage, summary.cost_usd) == (Usage(input_tokens=7), 0)


def test_a_side_request_uses_up_no_turn(script):
    client = Client("anthropic-messages", script("'*': [{say: First.}]"), case_with(), agent=load_agent("claude-code"))
    client.turn({"x-claude-code-request-class": "compaction"})
    client.turn({"x-claude-code-request-class": "main"})
    assert (client.text, client.gateway.close().turns) == ("First.", 1)


def test_a_model_carries_no_key_to_another_machine(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model = load_model("openai/org/name")
    assert (model.api_name, model.endpoint.key) == ("org/name", KEY)
    assert KEY.encode() not in pickle.dumps(model)


def test_the_users_prices_come_before_the_list(tmp_path):
    prices = tmp_path / "prices.yaml"
    prices.write_text("openai/gpt-5: {input: 1, output: 2}")
    assert load_model("openai/gpt-5", prices).price == Price(input=1, output=2)
    assert load_model("anthropic/claude-sonnet-4-5-20250929", prices).price.output == 15
    assert load_model("openai/gpt-5-of-my-own", prices).price is None


def test_a_price_counts_each_kind_of_token_and_holds_only_up_to_its_length():
    price = Price(input=1, output=10, cache_read=0.1, up_to_tokens=3_000_000)
    usage = Usage(input_tokens=10**6, output_tokens=10**6, cache_read_tokens=10**6, cache_write_tokens=10**6)
    assert price.cost_of(usage) == pytest.approx(12.1)
    assert price.cost_of(Usage(input_tokens=3_000_001)) is None


def test_agent_and_model_agree_on_a_protocol(script, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    models = [load_model("anthropic/x"), load_model("openai/x"), script("a: [{say: x}]")]
    assert [agree_protocol(load_agent("builtin"), model) for model in models] == list(PROTOCOLS)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://models.test/v1")
    assert agree_protocol(load_agent("builtin"), load_model("openai/x")) == "openai-chat"
    assert [agree_protocol(load_agent("codex"), model) for model in models] == [None, *[PROTOCOLS[1]] * 2]


def test_problems_are_found_without_a_call(script, monkeypatch):
    builtin, cases = load_agent("builtin"), [case_with()]
    assert "needs a model" in problems(builtin, None, cases)[0]
    assert "use openai/NAME" in problems(load_agent("codex"), load_model("anthropic/x"), cases)[0]
    assert "set OPENAI_API_KEY" in problems(builtin, load_model("openai/x"), cases)[0]
    assert "sample 'sample'" in problems(builtin, script("other: [{say: x}]"), cases)[0]
    assert problems(load_agent("shell"), load_model("openai/x"), cases) == []

    monkeypatch.setenv("OPENAI_BASE_URL", "http://models.test/v1")
    unpriced, capped = load_model("openai/x"), [case_with(world=World(budget=Budget(cost_usd=1.0)))]
    assert problems(builtin, unpriced, cases) == []
    assert "--prices" in problems(builtin, unpriced, capped)[0]
    assert "--prices" in problems(builtin, unpriced, cases, RunBudget(1))[0]
    assert problems(builtin, load_model("openai/gpt-5"), capped) == []

    monkeypatch.setenv("OPENAI_API_KEY", "two\nlines")
    assert "cannot be in an API key" in problems(builtin, unpriced, cases)[0]


@pytest.mark.parametrize("protocol", ["anthropic-messages", "openai-chat"])
def test_a_plain_completion_is_retried(monkeypatch, protocol):
    with serving(Failure(500), Reply("Five."), Failure(401)) as provider:
        model = live_model(monkeypatch, provider, protocol)
        completion = complete(model, "Score it.", system="Be fair.")
        with pytest.raises(ModelError, match="HTTP 401"):
            complete(model, "Again.")

    assert (completion.text, completion.usage.output_tokens, completion.cost_usd) == ("Five.", 20, None)
    assert "Be fair." in str(provider.requests[1])


def test_a_script_completes_with_its_turns(script):
    model = script("a: [{say: One.}, {say: Two.}]")
    assert [complete(model, "?", sample_id="a", turn=turn).text for turn in range(3)] == ["One.", "Two.", "Two."]
    with pytest.raises(ModelError, match="no turns"):
        complete(model, "?")


def test_a_proxy_setting_that_cannot_be_used_is_a_model_error(monkeypatch):
    with serving(Reply("Hello.")) as provider:
        model = live_model(monkeypatch, provider, "openai-chat")
        for variable in ("ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(variable, "nonsense://proxy.test")
        with pytest.raises(ModelError, match="ALL_PROXY"):
            complete(model, "?")


def test_a_providers_own_model_gets_room_to_reason(monkeypatch):
    with serving(Reply("Five.")) as provider:
        model = live_model(monkeypatch, provider, "openai-chat")
        complete(model, "?"), complete(as_providers_own(model), "?")

    elsewhere, own = provider.requests
    assert (elsewhere["max_tokens"], own["max_completion_tokens"]) == (2048, 16_000)


def test_a_script_named_without_its_prefix_gets_the_fix():
    with pytest.raises(ConfigError, match=r"write script:turns\.yaml"):
        load_model("turns.yaml")
