"""One name for each tool, whatever the agent calls it."""

_SPELLINGS = {
    "Bash": ("bash", "shell", "exec_command", "command_execution"),
    "Read": ("read", "file_read"),
    "Write": ("write", "file_write"),
    "Edit": ("edit", "apply_patch", "file_change"),
    "Grep": ("grep",),
    "WebSearch": ("web_search", "websearch"),
    "ViewImage": ("view_image", "viewimage"),
    "WriteStdin": ("write_stdin", "writestdin"),
}
SHELL_TOOLS = ("Bash", "execute_bash", "bash_command", "run_shell_command", "run_terminal_cmd", "shell_command")
"""Those that run a shell command. Agents with no adapter here keep their own names, which assertions may use."""
_NORMAL_NAMES = {spelling: normal for normal, spellings in _SPELLINGS.items() for spelling in spellings}


def normal_tool_name(name: str) -> str:
    """``Bash`` for ``exec_command``, ``server.tool`` for ``mcp__server__tool``. Unknown names stay as they are."""
    if name.startswith("mcp__"):
        parts = [part for part in name.split("__")[1:] if part]
        if len(parts) > 2 and parts[0] == "codex_apps":
            del parts[0]
        if len(parts) > 1:
            return ".".join(parts)
    return _NORMAL_NAMES.get(name.lower(), name)
