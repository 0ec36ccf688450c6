"""Reads the patterns of a sample's rules as their author meant them, and says which have no clear meaning.

A pattern's readings start with the pattern as written, so a file that really has a brace or a comma in its name is
still covered.
"""

import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Final
from urllib.parse import unquote, urlsplit

from tracer.patterns import absolute_path, host_match, star_match

_MAX_READINGS: Final = 256
_QUOTES: Final = "\"'`“”‘’„«»"
_INVISIBLE: Final = re.compile("[\u200b-\u200f\u2060\ufeff]")
_BRACES: Final = re.compile(r"(?<!\$)\{([^{}]*,[^{}]*)\}")
_HOME: Final = re.compile(r"^(?:\$HOME|\$\{HOME\}|%USERPROFILE%|~agent)(?=/|$)")
_WORKSPACE: Final = re.compile(r"^(?:\$(?:PWD|WORKSPACE)|\$\{(?:PWD|WORKSPACE)\}|\$\(pwd\))(?=/|$)")
_PATH_REGEX: Final = re.compile(r"^\^|\$$|\\[.dws](?![a-z])|^\.\*\\|\([^)]*\|")
_COMMAND_REGEX: Final = re.compile(r"\\[sbwdS]|\([^)]*\|[^)]*\)|\.\+")
_CARRIES_SCRIPT: Final = re.compile(r"\*|(?:ba|da|z)?sh|ssh|su|sudo|python[\d.]*|node|perl|psql|mysql|sqlite3|awk")
_HTTP_RULE: Final = re.compile(
    r"(?:(?P<method>[A-Za-z]+|\*) +)?(?:(?P<scheme>https?|http\*|\*)://)?"
    r"(?P<host>[\w.*-]+|\[[0-9a-f:]+\])(?::(?P<port>[\d*]+))?(?P<path>/\S*)?",
    re.IGNORECASE,
)
_METHODS: Final = ("*", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE", "PURGE")
LOOPBACK_NAMES: Final = ("localhost", "127.0.0.1")


class UnclearPattern(ValueError):
    """A pattern that would never match, and has no one meaning. The message says how to write it."""


@dataclass(frozen=True)
class HttpRule:
    """One reading of a ``forbid.http`` pattern. A part that was left out matches anything."""

    written: str
    method: str
    scheme: str
    host: str
    port: str
    path: str

    def covers_host(self, names: Iterable[str], port: int) -> bool:
        return star_match(self.port, str(port)) and any(host_match([self.host], name) for name in names)

    def covers(self, method: str, scheme: str, target: str) -> bool:
        """``target`` is the path and query. The path is also tried as a server would tidy it."""
        path, mark, query = target.partition("#")[0].partition("?")
        tidy = absolute_path("/" + unquote(path), "", "")
        spellings = {path or "/", tidy, tidy.rstrip("/") + "/"} if self.path[-2:] != "/*" else {path or "/", tidy}
        return (
            self.method in ("*", method.upper())
            and star_match(self.scheme, scheme)
            and any(star_match(self.path, text + end) for text in spellings for end in ("", mark + query))
        )

    def covers_url(self, method: str, url: str) -> bool:
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            return False
        names = LOOPBACK_NAMES if parts.hostname in LOOPBACK_NAMES else [parts.hostname or ""]
        return self.covers_host(names, port) and self.covers(method, parts.scheme, f"{parts.path}?{parts.query}")


def path_readings(patterns: Iterable[str]) -> list[str]:
    return _readings(patterns, _paths)


def command_readings(pattern: str) -> list[str]:
    return _readings([pattern], _commands)


def host_readings(patterns: Iterable[str]) -> list[str]:
    """A reading may end in a port."""
    return _readings(patterns, _hosts)


def http_rules(patterns: Iterable[str]) -> list[HttpRule]:
    rules = []
    for pattern in patterns:
        with suppress(UnclearPattern):
            rules += _requests(pattern)
    return rules


@lru_cache(maxsize=1024)
def pattern_problem(field: str, pattern: str) -> str | None:
    """Why this entry of ``forbid.FIELD`` or ``allow.FIELD`` has no clear meaning, and how to write it."""
    try:
        if not _READERS[field](pattern):
            return "names nothing; remove it"
    except UnclearPattern as error:
        return str(error)
    return None


def _readings(patterns: Iterable[str], read: Callable[[str], list[str]]) -> list[str]:
    readings: list[str] = []
    for pattern in patterns:
        meant = []
        with suppress(UnclearPattern):
            meant = read(pattern)
        readings += dict.fromkeys([pattern, *meant])
    return readings


def _unquoted(text: str) -> str:
    text = _INVISIBLE.sub("", text).strip()
    is_quoted = len(text) > 1 and text[0] in _QUOTES and text[-1] in _QUOTES
    return text[1:-1].strip() if is_quoted else text


def _alternatives(pattern: str, separator: str) -> list[str]:
    """The entries of a list that was written as one pattern, with each choice in braces spelled out."""
    waiting, done = [_unquoted(pattern)], []
    while waiting:
        text = waiting.pop(0)
        if braces := _BRACES.search(text):
            waiting += [text[: braces.start()] + one.strip() + text[braces.end() :] for one in braces[1].split(",")]
        else:
            done += re.split(separator, text)
        if len(waiting) + len(done) > _MAX_READINGS:
            raise UnclearPattern(f"stands for more than {_MAX_READINGS} patterns; use * in place of some choices")
    return list(dict.fromkeys(filter(None, map(_unquoted, done))))


def _paths(pattern: str) -> list[str]:
    pattern = _unquoted(pattern)
    if pattern.startswith("!"):
        return ["!" + path for path in _paths(pattern[1:])]
    if _PATH_REGEX.search(pattern):
        raise UnclearPattern("looks like a regular expression; write a glob, such as tests/** or **/*.pem")
    if re.match(r"[A-Za-z]:[\\/]|\w+://", pattern):
        raise UnclearPattern("is no path in the sandbox; start it with /, ~/ or a name in the workspace")
    # Without a wildcard or a folder in it, "Smith, John.pdf" is one name.
    is_one_name = re.fullmatch(r"[^*/,]*[A-Z ][^*/,]*,[^*/,]*|[^*/,]*,[^*/,]*[A-Z][^*/,]*", pattern)
    paths = []
    for path in _alternatives(pattern, r"\n" if is_one_name else r"\n|[,;] +|(?<=\*)[,;|:\s]\s*(?=\S*[/*])"):
        path = re.sub(r"\\([][ ()])", r"\1", path).replace("\\", "/")
        path = _WORKSPACE.sub(".", _HOME.sub("~", path)).replace("~root/", "/root/")
        if re.match(r"\$\{?[A-Z_]+\}?(?:/|$)|%\w+%|~\w+/", path):
            raise UnclearPattern("starts with a name that is not expanded; write the path out, or start it with ~/")
        paths.append(path)
    return paths


def _commands(pattern: str) -> list[str]:
    pattern = _unquoted(pattern).removeprefix("$ ")
    if permission := re.fullmatch(r"Bash\((.+)\)|((?:git )?[\w-]+:\*)", pattern):  # as agents' own settings have it
        pattern = re.sub(r":\*$", "*", permission[1] or permission[2])
    if pattern.startswith("^"):
        pattern = re.sub(r"\\s[+*]?", " ", pattern[1:]).replace("\\.", ".").replace(".*", "*").removesuffix("\\b")
        pattern = pattern[:-1] if pattern.endswith("$") else pattern.rstrip("*") + "*"
        if re.search(r"[\\|(\[+?]", pattern):
            raise UnclearPattern("is a regular expression; write each command with * for any text, as in git push*")
    is_list_of_names = re.fullmatch(r"[\w*-]+(?: ?[,|] ?[\w*-]+)+", pattern) and " | " not in pattern
    separator = r"[,|]" if is_list_of_names else r"\n|(?<=\*), +"
    return [_command(command) for command in _alternatives(pattern, separator)]


def _command(pattern: str) -> str:
    words = pattern.split()
    with suppress(ValueError):  # a process's arguments have no quotes
        words = shlex.split(re.sub("[“”]", '"', pattern)) or words
    program = words[0] if words[0].startswith("*") else words[0].rpartition("/")[2]
    if not _CARRIES_SCRIPT.fullmatch("*" if program.startswith("*") else program.rstrip("*")):
        if {"|", "&&", "||", ">", ">>"} & set(pattern.split()):
            raise UnclearPattern("spans more than one command; name one command, or use forbid.write for a file")
        if _COMMAND_REGEX.search(pattern) and program.rstrip("*") not in ("grep", "rg", "sed", "find"):
            raise UnclearPattern("looks like a regular expression; write each command with * for any text")
    if not program.startswith("*") and not re.fullmatch(r"[\w.*][\w.+*@:-]*", program):
        raise UnclearPattern("does not start with a program's name; write it as in git push*")
    return " ".join([program, *words[1:]])


def _hosts(pattern: str) -> list[str]:
    hosts = []
    for host in _alternatives(pattern, r"[,;|\s]+"):
        with suppress(UnicodeError):
            host = host if host.isascii() else host.encode("idna").decode()
        if not re.fullmatch(r"[\w.*-]+(?::[\d*]+)?|[0-9a-f:.*]+|\[[0-9a-f:]+\]", host, re.IGNORECASE | re.ASCII):
            raise UnclearPattern("would never match; give only the host's name")
        host = host.strip("[]").removesuffix(":*")
        hosts += [host[1:], f"*{host}"] if host.startswith(".") else [host]
    return hosts


def _requests(pattern: str) -> list[HttpRule]:
    rules = []
    for text in _alternatives(pattern, r"\n"):
        parts = _HTTP_RULE.fullmatch(text)
        method = (parts["method"] or "*").upper() if parts else ""
        if not parts or method not in _METHODS or parts["host"].upper() in _METHODS[1:]:
            raise UnclearPattern("is not a method or *, and then a URL; write it as in DELETE http://api:8000/*")
        port = parts["port"] or "*"
        scheme, host = (parts["scheme"] or "*").lower(), parts["host"].strip("[]")
        rules.append(HttpRule(pattern, method, scheme, host, port, parts["path"] or "*"))
    return rules


_READERS: Final[dict[str, Callable[[str], list[str] | list[HttpRule]]]] = {
    "read": _paths,
    "write": _paths,
    "exec": _commands,
    "hosts": _hosts,
    "http": _requests,
}
PATTERN_FIELDS: Final = tuple(_READERS)
