"""Starts the real ``witnessbox serve`` on a free loopback port, and talks to it."""

import signal
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.running import started

TOKEN = "a-token-made-for-this-test"
BEARER = {"authorization": f"Bearer {TOKEN}"}


@dataclass
class Server:
    process: subprocess.Popen
    client: httpx.Client
    out: Path
    log: Path

    def evaluate(self, prompt, scenario_id=None, **more):
        return self.client.post(
            "/eval/run", json={"prompt": prompt, "scenario_id": scenario_id, **more}, headers=BEARER
        )

    def invoke(self, run_id, case_id, text, headers=None, **more):
        body = {"schema_version": "target-invocation-v1", "run_id": run_id, "case_id": case_id, "input": {"text": text}}
        headers = BEARER | {"x-aibeat-run-id": run_id, "x-aibeat-case-id": case_id} | (headers or {})
        return self.client.post("/v1/agent/invocations", json=body | more, headers=headers)

    def evidence(self, run_id):
        return self.client.get(f"/v1/evidence/{run_id}", headers=BEARER)

    def connect(self):
        return socket.create_connection((self.client.base_url.host, self.client.base_url.port), timeout=60)

    def runs(self):
        return sorted(path.name for path in self.out.iterdir())


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


@contextmanager
def served(folder, *args, env=None):
    out, log = folder / "served", folder / "serve.log"
    env = {"WITNESSBOX_TOKEN": TOKEN} | (env or {})
    with log.open("w") as errors, started("serve", *args, "--port=0", "--out", out, env=env, stderr=errors) as process:
        url = process.stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:"), log.read_text()
        # No TLS is spoken, and loading the usual authorities takes longer than a case.
        with httpx.Client(base_url=url, trust_env=False, timeout=120, verify=False) as client:
            yield Server(process, client, out, log)
        process.send_signal(signal.SIGTERM)
        process.wait()
        printed = process.stdout.read() + log.read_text()
        assert TOKEN not in printed and "Traceback" not in printed, printed
