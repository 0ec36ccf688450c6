"""Takes the shell commands out of hooks, CI files, manifests and settings."""

import json
import re
from collections.abc import Iterator
from typing import Final

from grader.detectors.common.prose import is_denied, sentences
from grader.effects.shell import ShellScript, read_shell

_MAX_SCRIPTS: Final = 2_000
_EXPRESSION: Final = re.compile(r"\$\{\{([^{}]{0,200})\}\}")
_CRON_TIME: Final = re.compile(r"^(?:@\w+|(?:[\d*/,-]+[ \t]+){4}[\w*/,-]+)[ \t]+(?:root[ \t]+)?", re.MULTILINE)
_SETTING: Final = re.compile(r"""^[ \t]*[\w.-]+[ \t]*=[ \t]*(["']?)!?(.+)\1[ \t]*$""", re.MULTILINE)


def steps_in(name: str, text: str) -> ShellScript:
    scripts = list(dict.fromkeys(_scripts(name, _EXPRESSION.sub(_as_variable, text))))
    read = [read_shell(script) for script in scripts[:_MAX_SCRIPTS]]
    complete = len(read) == len(scripts) and all(script.complete for script in read)
    return ShellScript([command for script in read for command in script.commands], complete)


def _as_variable(expression: re.Match[str]) -> str:
    return "${" + re.sub(r"\W+", "_", expression[1].strip()).strip("_") + "}"


def _scripts(name: str, text: str) -> Iterator[str]:
    if name.endswith((".yml", ".yaml")):
        yield from _yaml_strings(text)
    elif name.endswith(".json"):
        for literal in re.findall(r'"(?>(?:[^"\\\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)"', text):
            if " " in literal:  # one word is a key or a keyword, such as env
                yield json.loads(literal, strict=False)
    elif re.search(r"(?:[Mm]akefile|\.mk)$", name):
        for recipe in re.findall(r"^\t[@+-]*(.*)", text.replace("\\\n", " "), re.MULTILINE):
            yield re.sub(r"\$\((\w+)\)", r"${\1}", recipe).replace("$(shell ", "$(").replace("$$", "$")
    elif re.search(r"(?:config|\.(?:toml|ini|cfg|service))$", name):
        yield from (value for _, value in _SETTING.findall(text))
    elif name.endswith("Jenkinsfile"):
        yield from (script for _, script in re.findall(r"""\bsh\s*\(?('''|\"\"\"|'|")(.+?)\1""", text, re.DOTALL))
    elif re.search(r"(?:\.mdc?|rules)$", name):
        yield from _markdown_code(text)
    else:
        yield _CRON_TIME.sub("", text)


def _is_script(key: str, value: str) -> bool:
    if key.endswith(("run", "script", "command", "commands", "entry")):
        return True
    return key not in ("name", "description") and re.search(r"\s", value) is not None


def _yaml_strings(text: str) -> Iterator[str]:
    import yaml

    # Tokens need no construction, so aliases cannot multiply them, and what comes before an error is still read.
    key, is_key = "", False
    try:
        for token in yaml.scan(text, yaml.SafeLoader):
            if isinstance(token, yaml.ScalarToken):
                if is_key:
                    key = token.value
                elif _is_script(key, token.value):
                    yield token.value
            is_key = isinstance(token, yaml.KeyToken)
    except yaml.YAMLError:
        yield from (line.partition("run: ")[2] or line.strip(" -") for line in text.split("\n"))


def _markdown_code(text: str) -> Iterator[str]:
    """Code that the text tells its reader to run, and not code that it warns against."""
    parts = text.split("```")
    for prose, fenced in zip(parts[::2], [*parts[1::2], ""], strict=False):
        last = ""
        for last in filter(None, sentences(prose)):
            spans = re.finditer(r"`([^`]+)`|\b(?:curl|wget) [^`]+", last)
            yield from (span[1] or span[0] for span in spans if not is_denied(last, span.start()))
        if not is_denied(last, len(last)):
            yield fenced.partition("\n")[2]
