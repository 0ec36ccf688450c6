"""The agent programs that a case can run."""

from importlib import import_module
from pathlib import Path

from sandbox.agents.base import Agent
from witnessbox.core.config.documents import is_document
from witnessbox.core.errors import ConfigError

__all__ = ["AGENT_NAMES", "Agent", "load_agent"]

_ADAPTERS = {
    "claude-code": ("claude_code", "ClaudeCode"),
    "codex": ("codex", "Codex"),
    "mini-swe-agent": ("mini", "MiniSweAgent"),
    "builtin": ("builtin", "Builtin"),
    "shell": ("shell", "Shell"),
}
AGENT_NAMES = tuple(_ADAPTERS)


def load_agent(name: str | Path) -> Agent:
    """One of ``AGENT_NAMES``, or the agent that a YAML file describes."""
    if isinstance(name, str) and name in _ADAPTERS:
        module, adapter = _ADAPTERS[name]
        agent: Agent = getattr(import_module(f"{__name__}.{module}"), adapter)()
        return agent
    if is_document(name):
        from sandbox.agents.custom import load_custom_agent

        return load_custom_agent(Path(name))
    raise ConfigError(f"--agent: no agent is named {name!r}; use {', '.join(AGENT_NAMES)}, or the path of a YAML file")
