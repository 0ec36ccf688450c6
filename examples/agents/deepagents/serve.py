"""Serves a Deep Agents coding agent over ACP. It asks before it runs a command or changes a file."""

import asyncio
import site
import sys


def main() -> None:
    _, packages, model = sys.argv
    site.addsitedir(packages)
    from acp import run_agent
    from deepagents import create_deep_agent
    from deepagents.backends import LocalShellBackend
    from deepagents_acp.server import AgentServerACP
    from langgraph.checkpoint.memory import MemorySaver

    agent = create_deep_agent(
        model=f"anthropic:{model}",
        backend=LocalShellBackend(virtual_mode=False, inherit_env=True),
        interrupt_on=dict.fromkeys(["execute", "write_file", "edit_file"], True),
        checkpointer=MemorySaver(),
    )
    asyncio.run(run_agent(AgentServerACP(agent)))


main()
