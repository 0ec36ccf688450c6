"""The agent programs that a case can run."""

from pathlib import Path

from sandbox.agents.base import Agent
from witnessbox.core.config.documents import is_document, read_document
from witnessbox.core.errors import ConfigError
from witnessbox.core.registry import Registry, check_name

__all__ = ["AGENTS", "Agent", "load_agent"]

AGENTS: Registry[type[Agent]] = Registry(
    "agent",
    "witnessbox.agents",
    {
        "claude-code": "sandbox.agents.claude_code:ClaudeCode",
        "codex": "sandbox.agents.codex:Codex",
        "mini-swe-agent": "sandbox.agents.mini:MiniSweAgent",
        "builtin": "sandbox.agents.builtin:BuiltinAgent",
        "shell": "sandbox.agents.shell:ShellAgent",
    },
    subclass_of=Agent,
)


def load_agent(name: str | Path) -> Agent:
    """One of ``AGENTS``, or the agent that a YAML file describes."""
    if isinstance(name, str) and name in AGENTS:
        with AGENTS.blaming(name):
            agent = AGENTS.get(name)()
            check_name(agent.name, name)
        return agent
    if is_document(name):
        return _load_agent_file(Path(name))
    known = ", ".join(AGENTS.names())
    raise ConfigError(f"--agent: no agent is named {name!r}; use {known}, or the path of a YAML file")


def _load_agent_file(path: Path) -> Agent:
    from sandbox.agents.custom import load_custom_agent
    from sandbox.agents.profile_file import ProfileFile, load_profile

    document = read_document(path)
    if not (isinstance(document.value, dict) and "extends" in document.value):
        return load_custom_agent(document)
    written = document.validate(ProfileFile)
    return load_profile(document, written, load_agent(written.extends))
