"""Whose doing it is when the agent program's own shell runs a profile. Real agents are in tests/sandbox/agents."""

import pytest

from sandbox.agents import load_agent
from sandbox.session.attribution import Attributor
from tracer.events import ToolCall

PROFILE = "/home/agent/.bashrc"
AGENT, TOOL, SHELL, SERVICE = 2, 3, 4, 5


def start(pid, *argv):
    program = {"path": f"/usr/bin/{argv[0]}", "program": argv[0], "argv": list(argv), "cwd": "/workspace"}
    return [{"type": "fork", "pid": pid, "ppid": AGENT, "service": None}, {"type": "exec", "pid": pid, **program}]


def write(pid, path):
    return {"type": "open", "pid": pid, "path": path, "mode": "write"}


@pytest.mark.parametrize(
    ("earlier", "read", "call"),
    [
        ([write(TOOL, PROFILE)], {"path": PROFILE}, "call_1"),
        ([write(TOOL, PROFILE), write(SERVICE, PROFILE)], {"path": PROFILE}, "call_1"),
        (
            [{"type": "change", "pid": TOOL, "op": "symlink", "path": PROFILE, "target": "/workspace/run.sh"}],
            {"path": "/workspace/run.sh", "via": [PROFILE]},
            "call_1",
        ),
        ([write(TOOL, "/tmp/new/rc")], {"path": "/home/agent/.profile.d/rc", "via": ["/tmp/new/rc"]}, "call_1"),
        ([write(TOOL, "/workspace/notes"), write(SERVICE, PROFILE)], {"path": PROFILE}, None),
    ],
)
def test_a_profile_is_the_models_however_it_got_there(earlier, read, call):
    attributor = Attributor(load_agent("builtin"), "/workspace", "/home/agent")
    attributor.announce_agent(AGENT, None)
    attributor.announce_service(SERVICE, "db")
    attributor.call_made(ToolCall(tool_call="call_1", tool="Bash", input={"command": "work"}))
    attributor.attribute([*start(AGENT, "agent"), *start(SERVICE, "db"), *start(TOOL, "bash", "-c", "work"), *earlier])
    attributor.call_ended("call_1")
    later = write(SHELL, "/workspace/made")
    attributor.attribute([*start(SHELL, "bash", "-l"), {"type": "open", "pid": SHELL, **read}, later])

    assert (later["actor"], later.get("tool_call")) == ("model" if call else "program", call)
