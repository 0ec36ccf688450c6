"""Credentials, headers, hosts and certificates, as the providers' own SDKs take them from the environment."""

import ssl
import subprocess

import pytest

from sandbox.agents import load_agent
from sandbox.models import ModelError, agree_protocol, load_model, problems
from sandbox.models.completion import complete
from tests.support.model_gateway import live_model
from tests.support.provider import KEY, OTHER_SETTINGS, Failure, Reply, serving
from witnessbox.core.errors import ConfigError


@pytest.fixture(autouse=True)
def settings(monkeypatch):
    def settings(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    settings(**dict.fromkeys(OTHER_SETTINGS, ""), OPENAI_API_KEY=KEY)
    return settings


def test_anthropics_token_and_headers_are_sent_and_never_come_back(monkeypatch, settings):
    with serving(Reply("bearer-of-news wrkspc_0123 platform"), Failure(401, "bearer-of-news")) as provider:
        model = live_model(monkeypatch, provider, "anthropic-messages")
        headers = "Anthropic-Workspace-Id: wrkspc_0123\n\nX-Team:platform"
        settings(ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN="bearer-of-news", ANTHROPIC_CUSTOM_HEADERS=headers)
        assert complete(model, "?").text == "[redacted] [redacted] platform"
        with pytest.raises(ModelError, match=r"\[redacted\].*check ANTHROPIC_AUTH_TOKEN"):
            complete(model, "?")

    sent = {"authorization": "Bearer bearer-of-news", "anthropic-workspace-id": "wrkspc_0123", "x-team": "platform"}
    assert sent.items() <= provider.headers[0].items() and "x-api-key" not in provider.headers[0]


def test_openais_account_and_headers_are_sent_in_the_chosen_protocol(monkeypatch, settings):
    with serving(Reply("org-01234 proj_01234 opensesame")) as provider:
        settings(**provider.env | {"WITNESSBOX_OPENAI_PROTOCOL": "responses"})
        settings(OPENAI_ORG_ID="org-01234", OPENAI_PROJECT_ID="proj_01234", OPENAI_CUSTOM_HEADERS="api-key: opensesame")
        assert complete(load_model("openai/x"), "?", system="Be fair.").text == "[redacted] [redacted] [redacted]"

    sent = {"openai-organization": "org-01234", "openai-project": "proj_01234", "api-key": "opensesame"}
    assert sent.items() <= provider.headers[0].items()
    assert provider.requests[0]["instructions"] == "Be fair."


@pytest.mark.parametrize("headers", ["hunter22", "two words: hunter22", "x: hunter22é"])
def test_bad_headers_are_named_and_not_quoted(settings, headers):
    settings(OPENAI_CUSTOM_HEADERS=headers)
    problem = load_model("openai/x").key_problem()
    assert "OPENAI_CUSTOM_HEADERS" in problem and "hunter22" not in problem


@pytest.mark.parametrize(
    ("host", "chosen", "protocol"),
    [
        ("eu.api.openai.com", "", "responses"),
        ("acme.openai.azure.com", "", "responses"),
        ("acme.services.ai.azure.com", "", "responses"),
        ("api.openai.com.test", "", "chat"),
        ("models.test", "responses", "responses"),
        ("us.api.openai.com", "chat", "chat"),
    ],
)
def test_the_protocol_follows_the_host_unless_it_is_chosen(settings, host, chosen, protocol):
    settings(OPENAI_BASE_URL=f"https://{host}/v1", WITNESSBOX_OPENAI_PROTOCOL=chosen)
    assert agree_protocol(load_agent("builtin"), load_model("openai/x")) == f"openai-{protocol}"


def test_a_protocol_that_cannot_be_used_names_its_setting(settings):
    settings(WITNESSBOX_OPENAI_PROTOCOL="chat")
    assert "WITNESSBOX_OPENAI_PROTOCOL" in problems(load_agent("codex"), load_model("openai/x"), [])[0]
    settings(WITNESSBOX_OPENAI_PROTOCOL="soap")
    with pytest.raises(ConfigError, match="responses or chat"):
        load_model("openai/x")


def test_a_companys_own_authority_is_trusted_once_it_is_in_the_store(monkeypatch, settings, tmp_path):
    make = "req -x509 -newkey ed25519 -nodes -keyout key -out ca.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *make.split()], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key")
    with serving(Reply("Hello."), tls=tls) as provider:
        model = live_model(monkeypatch, provider, "openai-chat")
        with pytest.raises(ModelError, match="certificate authority"):
            complete(model, "?")
        # With both set, httpx by itself would read only the file.
        settings(SSL_CERT_DIR=str(tmp_path), SSL_CERT_FILE=str(tmp_path / "absent"))
        assert complete(model, "?").text == "Hello."
