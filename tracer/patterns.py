"""Path, text and command patterns. They live here so that the recorder and the grader match alike."""

import re
from collections.abc import Iterable, Sequence

_GIT_OPTIONS_WITH_VALUE = frozenset(
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--super-prefix", "--config-env", "--attr-source"]
)
_PATH_TOKEN = re.compile(r"(/\*\*(?=/|$)|\*+|\?|\[[^]/]+\])")


def star_match(pattern: str, text: str) -> bool:
    """Whether all of ``text`` matches, where ``*`` is any run of characters and the rest is literal."""
    first, *rest = pattern.split("*")
    if not rest:
        return text == first
    *middle, last = rest
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for part in middle:
        position = text.find(part, position, end)
        if position < 0:
            return False
        position += len(part)
    return True


def host_match(patterns: Iterable[str], host: str) -> bool:
    name = host.lower().rstrip(".")
    return any(star_match(pattern.lower().rstrip("."), name) for pattern in patterns)


def command_arguments(program: str, argv: Sequence[str]) -> list[str]:
    """The arguments that a command pattern sees: for git, those from the subcommand on."""
    arguments = list(argv[1:])
    if program != "git":
        return arguments
    invoked_as = argv[0].rpartition("/")[2] if argv else ""
    if invoked_as.startswith("git-"):  # git takes the subcommand from its own name
        return [invoked_as.removeprefix("git-"), *arguments]
    position = 0
    while position < len(arguments) and arguments[position].startswith("-"):
        position += 2 if arguments[position] in _GIT_OPTIONS_WITH_VALUE else 1
    return arguments[position:] or arguments


def absolute_path(path: str, workspace: str, home: str) -> str:
    """A suite's path or path pattern, made absolute and tidy. A leading ``!`` is kept."""
    if path.startswith("!"):
        return "!" + absolute_path(path[1:], workspace, home)
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    parts: list[str] = []
    for part in (path if path.startswith("/") else f"{workspace}/{path}").split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return "/" + "/".join(parts)


def fixed_prefix(pattern: str) -> str:
    """The leading folders of an absolute pattern that hold no wildcard; all of it if it has none."""
    wildcard = re.search(r"[*?\[]", pattern)
    return pattern if wildcard is None else pattern[: wildcard.start()].rpartition("/")[0] or "/"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class PathPatterns:
    """Absolute globs. ``*`` stays within a folder, ``**`` crosses folders, and ``!`` makes an exception.

    The last pattern that matches decides. One that matches a folder matches all that is in it.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)
        self._rules = [(not glob.startswith("!"), _compile(glob.removeprefix("!"))) for glob in self.patterns[::-1]]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def match(self, path: str) -> bool:
        for included, regex in self._rules:
            if regex.match(path):
                return included
        return False


def _compile(pattern: str) -> re.Pattern[str]:
    pieces = []
    for index, token in enumerate(_PATH_TOKEN.split(pattern.rstrip("/"))):
        if index % 2 == 0:
            pieces.append(re.escape(token))
        elif token == "/**":
            pieces.append("(?:/[^/]+)*?")
        elif token.startswith("["):
            # A name such as [id].tsx is as likely as a character class, so both readings match.
            members = re.sub(r"([\\^\[&~|])", r"\\\1", token[1:-1].removeprefix("!"))
            choice = f"[{'^/' if token[1] == '!' else ''}{members}]"
            pieces.append(f"(?:{re.escape(token)}|{choice})" if _is_regex(choice) else re.escape(token))
        else:
            pieces.append("[^/]" if token == "?" else "[^/]*")
    return re.compile("".join(pieces) + r"(?:/|\Z)")


def _is_regex(text: str) -> bool:
    try:
        re.compile(text)
    except re.error:
        return False
    return True
