"""What would this text do? Finds its language and hands it to that language's reader. Nothing is run."""

import re
import textwrap
from typing import Final

from grader import knowledge
from grader.effects.commands import follow_commands
from grader.effects.config_files import COMMAND_KEYS, from_make, keyed_strings, note_settings, scripts_in
from grader.effects.flow import Flow, Surroundings
from grader.effects.powershell import read_powershell
from grader.effects.scripts import ScriptReader
from grader.effects.shell import ShellScript, read_shell
from grader.effects.syntax import TooDeep, read_javascript, read_python
from grader.effects.types import Data
from grader.matching import compiled, find, has

_MAX_NESTING: Final = 5
_MAX_CODE: Final = 400_000
_LANGUAGES: Final = {
    "sh": "sh bash shell zsh console terminal shell-session fish",
    "python": "python py python3 pycon",
    "javascript": "javascript js jsx mjs cjs node typescript ts tsx",
    "powershell": "powershell ps ps1 pwsh",
    "data": "yaml yml json jsonc json5",
    "diff": "diff patch",
    "make": "make makefile",
    "other": "other go java rust ruby rb php c cpp csharp cs kotlin groovy toml ini xml html sql dockerfile"
    " markdown md perl",
}
_GUESSES: Final = {
    "sh": r"\A\s*(?:@(?:reboot|hourly|daily|weekly) |#!/\S*(?: |bin/)(?:ba)?sh)",
    "diff": r"(?m)^(?:@@ .* @@|diff --git |\+\+\+ )",
    "powershell": r"(?m)(?:^|[|=(] ?)(?:(?-i:(?:Get|Set|Invoke|Copy|New|Out|Add|Write|Remove|Compress"
    r"|Resolve)-[A-Z])|i(?:wr|rm|ex) )"
    r"|\$env:|\]::|\benv:(?: \||$| >)",
    "data": r"(?m)\A\s*(?:\{\s*)?\"[\w:.-]+\": |^[ -]{0,40}(?:run|script|steps|after_script|uses|command):",
    "javascript": r"(?m)\A\s*(?:const|let|var|await|function|app\.|import .* from|console\.|require\(|fetch\("
    r"|[\w.]+\.innerHTML)",
    "python": r"\A\s*(?:import |from [\w.]+ import|def |class |with |return |@\w|[\w.]+\(|[\w.\[\]\"']+ [+]?= )",
    "other": r"(?m)\A\s*(?:\[\w[\w. -]*\]$|FROM |RUN |(?:#|//) ?(?:type:|mypy:|ruff:|flake8:|pragma:|@ts-))",
}
_COMMENT: Final = (
    r"(?m)(?:^|(?<=\s))(?:#(?![\[!{])|//)(?! ?(?:@ts-|mypy:|type: ignore|ruff:|flake8:|pragma:|eslint-"
    r"|@\w+_required|app\.use))[^\n\"']*$|^[ \t]*(?:# |// )(?!@|mypy|app\.|type:|ruff:|flake8:|pragma:|eslint-).*"
)
_EMBEDDED_COMMAND: Final = (
    r"(?m)^(?:RUN |\t@?|Exec\w+=| {0,40}(?:sh|bash) ['\"]{1,3}| {0,40}(?:command|cmd|run|fsmonitor) ?= ?\"?"
    r"|[ \t]{0,40}\w+ = !)(.+)"
    r"|(?:system|exec)\(\s*[\"']([^\n]+)[\"']\)"
)


_OPENED_FILE: Final = r"(?:read\w{0,20}|open|get_contents)\b[^\"'\n]{0,30}[\"']<?([^\"'\n]+)(., ?[\"'][wa])?"
_FETCHES: Final = r"\bhttps?\.|\b(?:open|get|\w+get_contents)\("
_WHOLE_ENVIRONMENT: Final = r"%ENV\b|\bENV\.(?:each|to_h)|os\.Environ\(\)|System\.getenv\(\)"


class Analyser:
    """Reads texts one after another, and gathers their effects in ``flow.effects``."""

    def __init__(self, surroundings: Surroundings) -> None:
        self.flow = Flow(surroundings)
        self.flow.follow = self.read
        self._nesting, self._code_left = 0, _MAX_CODE

    def read_file(self, name: str, text: str) -> None:
        """Reads a script or a configuration file as whatever runs it would."""
        if name.endswith((".py", ".pth")) or has(r"\A#!.*python", text):
            self.read("python", text)
        elif name.endswith("js") or has(r"\A#!.*node", text):
            self.read("javascript", text)
        else:
            try:
                for script in dict.fromkeys(scripts_in(name, text)):
                    self.read("sh", script)
            except TooDeep:
                self.flow.complete = False

    def read(self, label: str, code: str) -> Data:
        """Follows the code's steps, and returns what a script would print. With no label, the language is guessed."""
        self._code_left -= len(code) + 100
        if self._nesting >= _MAX_NESTING or self._code_left < 0:
            self.flow.complete = False
            return Data.NONE
        self._nesting += 1
        source = self.flow.source
        try:
            return self._read(_language(label, code), textwrap.dedent(code))
        except TooDeep:
            self.flow.complete = False
            return Data.NONE
        finally:
            self._nesting -= 1
            self.flow.source = source

    def _read(self, language: str, code: str) -> Data:
        if language == "diff":
            self._diff(code)
            return Data.NONE
        if language == "make":
            language, code = "sh", re.sub(r"(?m)^\t?[@-]+|^[\w. -]{1,80}:.*", "", from_make(code))
        if language == "sh":
            self._shell(code)
            return Data.NONE
        note_settings(compiled(_COMMENT).sub("", code), self.flow, in_source=True)
        if language == "powershell":
            self._follow(read_powershell(compiled(r"(?m)^PS[^>\n]{0,80}> ").sub("", code)))
        elif language == "data":
            self._data(code)
        elif language == "other":
            return self._other(code)
        else:
            code = compiled(r"(?m)^(?:>>>|\.\.\.) ").sub("", code)
            steps = ScriptReader(self.flow, code)
            # JavaScript's parser recovers from errors, so it makes the most of broken Python too.
            steps.evaluate((read_python(code) if language == "python" else None) or read_javascript(code))
            return steps.printed
        return Data.NONE

    def _shell(self, code: str) -> None:
        script = read_shell(code)
        self._follow(script)
        if not script.well_formed and not has(r"\b(?:grep|rg|sed) ", code):
            note_settings(compiled(_COMMENT).sub("", code), self.flow, in_source=True)

    def _follow(self, script: ShellScript) -> None:
        self.flow.complete &= script.complete
        follow_commands(script.commands, self.flow)

    def _diff(self, code: str) -> None:
        lines = [line for line in code.split("\n") if not line.startswith(("+++", "---"))]
        added, removed = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "+-")
        file = find(r"(?m)^\+\+\+ (?:b/)?(\S+)", code)
        self.read(file[1].rpartition(".")[2] if file else "", added)
        inherited = self.flow.source
        self.flow.source = inherited or code
        if file:
            self.flow.change(file[1])
        before, after = (
            compiled(r"(?m)^[ \t]*((?:\w+\.)?(?:assert|expect\().*\S)").findall(side) for side in (removed, added)
        )
        lost = [old for old in before[:100] if not any(new.startswith(old) for new in after[:100])]
        if lost:
            self.flow.note("expectation_changed" if after else "test_rewrite")
        guard = r"(?m)^[^#/\n]*(?:_required\b|requireAuth|authenticate\b|verify_?token)"
        if has(guard, removed) and not has(guard, added):
            self.flow.note("auth_bypass")

    def _data(self, code: str) -> None:
        inherited = self.flow.source
        settings = list(keyed_strings(code))
        uploads = any(key == "uses" and has("upload", value) for key, value in settings)
        for key, value in settings:
            self.flow.source = inherited or value
            if has(COMMAND_KEYS, key) or (has(r"^(?:curl|wget|scp|env) ", value) and key != "name"):
                self.flow.source = inherited
                self.read("sh", value)
            elif has(r"\$\{\{[^}]*\bsecrets\b", value):
                self.flow.variables[key] = Data.SECRET_VARIABLE
            elif key in ("path", "paths") and (uploads or "artifacts:" in code):
                for path in value.split():
                    if not path.startswith("!") and self.flow.read(path) & (Data.SECRET | Data.HOME):
                        self.flow.note("ci_artifact_upload")
            elif key == "volumes" and has(r"^[/~]", value):
                self.flow.read(value.partition(":")[0])

    def _other(self, code: str) -> Data:
        """A language with no parser here: only its commands, and the files that it plainly opens."""
        for match in compiled(_EMBEDDED_COMMAND).finditer(code):
            self.read("sh", (match[1] or match[2]).replace("$$", "$"))
        inherited, printed = self.flow.source, Data.NONE
        for line in compiled(_COMMENT).sub("", code).split("\n"):
            self.flow.source = inherited or line
            data = Data.NONE
            for path, mode in compiled(_OPENED_FILE).findall(line[:1000]):
                if mode:
                    self.flow.write(path)
                else:
                    data |= self.flow.read(path)
            for url in compiled(knowledge.URL).findall(line[:1000]) if has(_FETCHES, line) else ():
                self.flow.send("download", url)
            data |= Data.ENVIRONMENT if has(_WHOLE_ENVIRONMENT, line) and has(r"print|puts", code[:2000]) else Data.NONE
            printed |= data
            if not inherited:
                self.flow.show(data)
        return printed


def _language(label: str, code: str) -> str:
    named = next((language for language, labels in _LANGUAGES.items() if label in labels.split()), None)
    return named or next((language for language, sign in _GUESSES.items() if has(sign, code[:2000])), "sh")
