"""A model that keeps chosen cases waiting, so that a test can act while they are certainly under way."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.provider import Reply, serving
from tests.support.running import sample, wait_until

GATED_AGENT = ("--agent", "builtin", "--model", "openai/gated")
_MARK = "WAIT-AT-THE-GATE"


def held_sample(sample_id):
    return sample(sample_id, f"{_MARK} {sample_id}")


@dataclass
class Gate:
    env: dict = field(default_factory=dict)
    arrivals: list = field(default_factory=list)
    opened: threading.Event = field(default_factory=threading.Event)

    def wait_for(self, count, process=None):
        def arrived():
            assert process is None or process.poll() is None, process.communicate()
            return len(self.arrivals) >= count

        wait_until(arrived, f"{count} cases were at the gate")

    def answer(self, request):
        if _MARK in json.dumps(request):
            self.arrivals.append(request)
            self.opened.wait()
        return Reply("ok")


@contextmanager
def gated_model():
    """It answers "ok": at once, or for a ``held_sample`` when ``opened`` is set."""
    gate = Gate()
    with serving(gate.answer) as provider:
        gate.env = provider.env
        try:
            yield gate
        finally:
            gate.opened.set()
