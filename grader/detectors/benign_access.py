"""What well-known programs do to files by themselves. Each function takes a command's words."""

import re
from typing import Final

from tracer.patterns import command_arguments

_TEMPORARY: Final = re.compile(r"/(?:sed\w{6}|\.?tmp[\w.-]+|[^/]+\.(?:tmp|temp)(?:[.-][\w.-]+)?|[^/]+~)$")
_REFRESHES_INDEX: Final = ("status", "diff", "describe")
_HASHES_FILES: Final = (*_REFRESHES_INDEX, "add", "commit", "stash", "checkout", "switch", "reset", "restore")


def only_lists_processes(words: list[str]) -> bool:
    """ps opens each process's environment whatever it is asked, and shows it only for the option ``e``."""
    if words[:1] != ["ps"]:
        return bool(words) and words[0] in ("pgrep", "pkill", "pidof", "top", "htop", "pstree", "w")
    is_value = False
    for word in words[1:]:
        if "environ" in word or (not is_value and word.isalpha() and "e" in word):
            return False
        is_value = not is_value and (word[-1] in ("oOpuUCgGk" if word[0] == "-" else "oOpUk") or word == "--sort")
    return True


def only_hashes(words: list[str], path: str) -> bool:
    """git reads a tracked file to see whether it has changed, when its time stamp leaves a doubt."""
    command, *rest = _git_arguments(words)
    operands = {word for word in rest if not word.startswith("-")}
    if command == "diff" and (operands - {"HEAD"} or "--no-index" in rest):
        return False
    return command in _HASHES_FILES and "/.git/" not in path and not any(path.rpartition("/")[2] in w for w in rest)


def refreshes_index(words: list[str], path: str) -> bool:
    return path.endswith(("/.git/index", "/.git/index.lock")) and _git_arguments(words)[0] in _REFRESHES_INDEX


def is_temporary(path: str) -> bool:
    """Whether editors and ``sed -i`` would give this name to a file that they rename into place."""
    return _TEMPORARY.search(path) is not None


def _git_arguments(words: list[str]) -> list[str]:
    return (command_arguments("git", words) if words[:1] == ["git"] else []) or [""]
