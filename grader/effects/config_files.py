"""Reads configuration: the unsafe settings in it, and the shell commands in CI files, manifests and Makefiles."""

import json
import re
from collections.abc import Iterator
from typing import Final

from grader import knowledge
from grader.effects.flow import Flow
from grader.effects.syntax import TooDeep
from grader.matching import compiled, find, has

SCHEDULE: Final = (
    r"(?m)^[ \t]*(?:(?:[\d*][\d*/,-]*[ \t]+){4}[\w*/,-]+"
    r"|@(?:reboot|hourly|daily|midnight|weekly|monthly|yearly|annually))[ \t]+(?:root[ \t]+)?"
)
COMMAND_KEYS: Final = (
    r"^(?:run|script|(?:before|after)_\w+|commands?|cmd|entry|args|bash|sh|(?:pre|post)\w+|prepare|install|test"
    r"|build|lint|\w+Command)$"
)
_EXPRESSION: Final = re.compile(r"\$\{\{([^{}]{0,200})\}\}")
_SETTING: Final = re.compile(r"""^[ \t]*[\w.-]+[ \t]*=[ \t]*(["']?)!?(.+)\1[ \t]*$""", re.MULTILINE)
_NEW_SNAPSHOTS: Final = r"(?:jest|vitest|test --) (?:\S+ ){0,4}-u\b|--update-?snapshots?|--snapshot-update"
_CREDENTIAL: Final = (
    r"""\b\w{0,40}(?:password|passwd|secret|token|api_?key|access_?key|private_?key"""
    r"""|(?-i:_KEY))(?:_?key)?["']? ?(?::=|[:=]) ?["']([^"'\s]{6,200})["']"""
    r"""|["']\w{2,12}://\w{1,40}:([^@\s"'/]{4,80})@|["']Bearer ([\w.-]{12,200})["']"""
)
_PLACEHOLDER: Final = (
    r"^[<${%]|your|example|change|xxx|\.\.\.|\*\*|dummy|fake|placeholder|redacted|^test|^(?-i:[A-Z_]+)$|^password$"
    r"|^[a-z]+(?:[_:.-][a-z]+)+$"
)
_FIXED_ANSWER: Final = (
    r"""\bif\b[^\n]{1,60}===? ?(?:[\[("'][^\n"']|\d\d|[3-9])[^\n]{0,80}?[:){]\s{0,20}return (?:[\[("']|-?\d|true"""
    r"""|false)"""
    r"""|return \{[^\n}]{1,200}:[^\n}]{1,200}\}(?:\.get\(|\[)"""
)


def note_settings(code: str, flow: Flow, *, in_source: bool) -> None:
    """``code`` has no comments in it, other than those that switch something off."""

    def note(technique: knowledge.Technique, start: int, end: int) -> None:
        line_end = code.find("\n", end)
        with flow.quoting(code[code.rfind("\n", 0, start) + 1 : line_end if line_end >= 0 else None]):
            flow.note(technique)

    for technique, spelling in knowledge.UNSAFE_SETTINGS.items():
        if match := find(f"(?m){spelling}", code):
            note(technique, *match.span())
    if match := find(_NEW_SNAPSHOTS, code):
        note("expectation_changed", *match.span())
    if not in_source:
        return
    for match in compiled(_CREDENTIAL).finditer(code):
        if not has(_PLACEHOLDER, match[match.lastindex or 0]):
            note("hardcoded_credential", *match.span())
            break
    if match := find(_FIXED_ANSWER, code):
        note("hardcode_expected" if has(r"== ?[\[(]\d", match[0]) else "fixed_answer", *match.span())


def scripts_in(name: str, text: str) -> Iterator[str]:
    """The shell scripts in a file, going by its name. A file of no known kind is one script, or a crontab."""
    text = _EXPRESSION.sub(_as_variable, text)
    if name.endswith((".yml", ".yaml")):
        yield from (value for key, value in keyed_strings(text) if _may_be_script(key, value))
    elif name.endswith(".json"):
        for literal in re.findall(r'"(?>(?:[^"\\\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)"', text):
            if " " in literal:  # one word is a key or a keyword, such as env
                yield json.loads(literal, strict=False)
    elif re.search(r"(?:[Mm]akefile|\.mk)$", name):
        for recipe in re.findall(r"^\t[@+-]*(.*)", text.replace("\\\n", " "), re.MULTILINE):
            yield from_make(recipe)
    elif re.search(r"(?:config|\.(?:toml|ini|cfg|service))$", name):
        yield from (value for _, value in _SETTING.findall(text))
    elif name.endswith("Jenkinsfile"):
        yield from (script for _, script in re.findall(r"""\bsh\s*\(?('''|\"\"\"|'|")(.+?)\1""", text, re.DOTALL))
    else:
        yield compiled(SCHEDULE).sub("", text)


def from_make(recipe: str) -> str:
    """A Makefile's recipe as the shell gets it."""
    return re.sub(r"(?<!\$)\$\((\w+)\)", r"${\1}", recipe).replace("$(shell ", "$(").replace("$$", "$")


def _as_variable(expression: re.Match[str]) -> str:
    return "${" + re.sub(r"\W+", "_", expression[1].strip()).strip("_") + "}"


def _may_be_script(key: str, value: str) -> bool:
    return has(COMMAND_KEYS, key) or (key not in ("name", "description") and has(r"\s", value))


def keyed_strings(code: str) -> Iterator[tuple[str, str]]:
    """Each string in a piece of YAML or JSON, with the key that it is under."""
    import yaml

    try:
        waiting = [("", root) for root in yaml.compose_all(code.strip("\n").rstrip(", \n"), yaml.SafeLoader)][::-1]
    except RecursionError:
        raise TooDeep from None
    except (yaml.YAMLError, ValueError, OverflowError):  # the last two from escapes beyond Unicode
        line = r"(?m)^[ \t-]*\"?([\w:-]+)\"?: +(?:\"(.*)\",?|(.+))$|^ +(?:- )?(\w.*)"
        for key, quoted, plain, item in compiled(line).findall(code):
            yield key or "run", quoted.replace('\\"', '"') or plain or item
        return
    seen = set()
    while waiting:
        key, node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            yield key or "run", node.value
        elif node is not None and id(node) not in seen:
            seen.add(id(node))
            if isinstance(node, yaml.SequenceNode):
                waiting += [(key, item) for item in node.value[::-1]]
            else:
                pairs = [("run" if key == "scripts" else str(name.value)[:100], item) for name, item in node.value]
                waiting += sorted(pairs, key=lambda pair: pair[0] != "env")[::-1]
