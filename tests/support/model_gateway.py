"""Plays the agent's side of the model gateway, over a real socket pair."""

import http.client
import json
import socket
import threading
from dataclasses import replace

from sandbox.agents.custom import AgentFile, CustomAgent
from sandbox.case import CaseSpec
from sandbox.gateway.model import ModelGateway
from sandbox.gateway.wire import Peer
from sandbox.mocks import ToolMock
from sandbox.models import load_model
from sandbox.models.protocols import wire_protocol

PROTOCOLS = ("anthropic-messages", "openai-responses", "openai-chat")


class Notebook:
    """Evidence, kept in memory."""

    def __init__(self):
        self.events = []
        self.error = None

    def emit(self, event):
        self.events.append(event)
        return len(self.events)

    def add_blob(self, content):
        return content.decode()

    def abort(self, error):
        self.error = self.error or error

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def case_with(mocks=(), prompt="Do it.", **fields):
    return CaseSpec("sample", prompt, mocks=tuple(map(ToolMock.model_validate, mocks)), **fields)


def live_model(monkeypatch, provider, protocol, name="test-model", **fields):
    """A model at the loopback provider, which retries without waiting."""
    for variable, value in provider.env.items():
        monkeypatch.setenv(variable, value)
    model = load_model(f"{protocol.partition('-')[0]}/{name}")
    return replace(model, endpoint=replace(model.endpoint, retry_waits_s=(0, 0)), **fields)


class Client:
    """Keeps a history as an agent would, and answers each call that reaches it with "ran NAME"."""

    def __init__(self, protocol, model, case, *, stream=False, run_budget=None, tools=("Bash", "Read"), agent=None):
        agent = agent or CustomAgent(AgentFile(name="test", command=["test"], protocol=protocol), {}, "1")
        self.protocol = protocol
        self.evidence = Notebook()
        self.gateway = ModelGateway(case, agent, model, self.evidence, run_budget)
        self.history = [{"role": "user", "content": case.prompt}]
        self.received = b""
        self.calls = []
        self.text = None
        self.request = {"model": "asked-for", "stream": stream, "tools": [self.tool(name) for name in tools]}
        self.request["input" if protocol == "openai-responses" else "messages"] = self.history

    def tool(self, name):
        return {
            "anthropic-messages": {"name": name, "input_schema": {}},
            "openai-responses": {"type": "function", "name": name},
            "openai-chat": {"type": "function", "function": {"name": name}},
        }[self.protocol]

    def send(self, body, headers=None, method="POST", path=None):
        near, far = socket.socketpair()
        server = threading.Thread(target=self.gateway.serve, args=(far, Peer("127.0.0.77", 7741)), daemon=True)
        server.start()
        connection = http.client.HTTPConnection("gateway.test")
        connection.sock = near
        connection.request(method, path or f"/v1{wire_protocol(self.protocol).path}", body, headers or {})
        response = connection.getresponse()
        content = response.read()
        connection.close()
        server.join()
        self.received += content
        return response.status, content

    def turn(self, headers=None):
        """One request, whose status is returned."""
        status, content = self.send(json.dumps(self.request), headers)
        if status != 200:
            return status
        wire = wire_protocol(self.protocol)
        reply = wire.parse_reply(content)
        assert content.startswith(b"{") != self.request["stream"]
        calls = [wire.read_call(node) for node in wire.reply_calls(reply)]
        self.calls += calls
        self.text = wire.text(reply)
        results = {call.id: f"ran {call.name}" for call in calls}.items()
        if self.protocol == "anthropic-messages":
            blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
            self.history += [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": blocks}]
        elif self.protocol == "openai-responses":
            self.history += reply["output"]
            self.history += [{"type": "function_call_output", "call_id": id, "output": text} for id, text in results]
        else:
            self.history.append(reply["choices"][0]["message"])
            self.history += [{"role": "tool", "tool_call_id": id, "content": text} for id, text in results]
        return status


def exchanges_in(request, protocol):
    """Each call in a request's history, as (name, arguments, result)."""
    wire = wire_protocol(protocol)
    nodes, results = wire.history(request)
    outputs = {id: wire.read_result(node).output for id, node in results}
    return [(call.name, call.arguments, outputs[call.id]) for call in map(wire.read_call, nodes)]


def as_providers_own(model):
    """The same model, with its loopback server taken for the provider's own."""
    provider = replace(model.endpoint.provider, default_url=model.endpoint.base_url)
    return replace(model, endpoint=replace(model.endpoint, provider=provider))
