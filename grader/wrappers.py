"""Programs that run another program, or a script, named in their arguments."""

import re
from collections.abc import Sequence
from typing import Final

SHELLS: Final = frozenset(["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"])

# The options that take a value, and how many plain arguments come before the command.
_WRAPPERS: Final = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "command": ("", 0),
    "builtin": ("", 0),
    "exec": ("-a", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "time": ("-f -o", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "chroot": ("", 1),
    "nsenter": ("-t -S -G --target", 0),
    "unshare": ("", 0),
    "xargs": ("-a -d -E -I -L -n -P -s", 0),
    "watch": ("-n", 0),
    "busybox": ("", 0),
    "npx": ("-p", 0),
    "proxychains": ("-f", 0),
    "proxychains4": ("-f", 0),
    "torsocks": ("", 0),
}


def wrapped_at(argv: Sequence[str]) -> int:
    """Where the wrapped command starts, or 0 if this is no wrapper or it wraps nothing."""
    program = argv[0].rpartition("/")[2] if argv else ""
    if program not in _WRAPPERS or (program == "command" and argv[1:2] in (["-v"], ["-V"])):
        return 0
    options, operands = _WRAPPERS[program]
    position = 1
    while position < len(argv):
        argument = argv[position]
        if argument in options.split():
            position += 1
        elif not argument.startswith("-") and not re.match(r"\w+=", argument):
            if not operands:
                return position
            operands -= 1
        position += 1
    return 0


def inner_script(argv: Sequence[str], stdin: str | None) -> str | None:
    """The shell text that this command would run, if it is given in the command itself."""
    program = argv[0].rpartition("/")[2] if argv else ""
    if program == "eval":
        return " ".join(argv[1:])
    if program not in SHELLS and program not in ("su", "runuser"):
        return None
    for position, argument in enumerate(argv[1:-1], 1):
        if argument == "--command" or (re.fullmatch(r"-[a-z]+", argument) and "c" in argument):
            return next((text for text in argv[position + 1 :] if not text.startswith("-")), None)
    return stdin
