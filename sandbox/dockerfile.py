"""Reads a Dockerfile: its instructions, what its last stage sets, and what only BuildKit can build."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

_DIRECTIVE = re.compile(r"#\s*(syntax|escape|check)\s*=\s*(.*?)\s*", re.IGNORECASE)
_CONTINUED = re.compile(r"\\[ \t]*$")
_INSTRUCTION = re.compile(r"\s*(\S+)\s*((?:--\S+\s+)*)(.*?)\s*")
# Quoted text comes first, so that a << within it is passed over.
HEREDOC = re.compile(
    r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)\d*<<(?P<tabs>-?)[ \t]*(?P<quote>["']?)(?P<name>[^\s<'"]+)(?P=quote)"""
)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})")
_EXPANDED_IN_A_FILE = re.compile(r"(?<!\\)\$[\w{@*#?$!-]")
_PLATFORM_ARGUMENT = re.compile(r"\b(?:TARGET|BUILD)(?:PLATFORM|OS|ARCH|VARIANT)\b")
_STANDARD_SYNTAX = re.compile(r"(?:docker\.io/)?docker/dockerfile(?:[:@].*)?")
_CLASSIC_FLAGS = ("--from", "--chown", "--platform")
_HOST_ACCESS = ("--network=host", "--security=insecure", "--device")


@dataclass(frozen=True)
class Heredoc:
    """A here-document in a RUN, COPY or ADD instruction."""

    name: str
    quoted: bool
    strips_tabs: bool
    body: str

    @property
    def content(self) -> str:
        return re.sub(r"(?m)^\t+", "", self.body) if self.strips_tabs else self.body


@dataclass(frozen=True)
class Instruction:
    """One instruction of a Dockerfile, with its continuation lines joined."""

    line: int
    last_line: int
    keyword: str
    flags: tuple[str, ...]
    text: str
    heredocs: tuple[Heredoc, ...] = ()

    @property
    def words(self) -> list[str]:
        with suppress(ValueError, RecursionError):
            if isinstance(listed := json.loads(self.text), list):
                return [str(word) for word in listed]
        with suppress(ValueError):
            return shlex.split(self.text)
        return self.text.split()

    @property
    def buildkit_flags(self) -> list[str]:
        flags = self.flags if self.keyword in ("RUN", "COPY", "ADD") else ()
        return [name for flag in flags if (name := flag.partition("=")[0]) not in _CLASSIC_FLAGS]


@dataclass
class BuildStage:
    """The settings of one build stage. Those that come from a base image are not known."""

    user: str = "root"
    has_entrypoint: bool = False
    variables: dict[str, str] = field(default_factory=dict)


class Dockerfile:
    """A parsed Dockerfile."""

    def __init__(self, text: str) -> None:
        self.lines = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
        self.directives: dict[str, tuple[int, str]] = {}
        for number, line in enumerate(self.lines, 1):
            if not (found := _DIRECTIVE.fullmatch(line)):
                break
            self.directives[found[1].lower()] = (number, found[2])
        self.instructions = list(self._parse())

    def stage(self, arguments: Mapping[str, str], target: str | None) -> BuildStage:
        """The stage named ``target``, or else the last."""
        stages: dict[str, BuildStage] = {}
        stage = before_any = BuildStage()
        for instruction in self.instructions:
            scope = before_any if instruction.keyword == "FROM" else stage
            words = [_expanded(word, scope.variables) for word in instruction.words] or [""]
            if instruction.keyword == "FROM":
                parent = stages.get(words[0].lower(), BuildStage())
                stage = replace(parent, variables=dict(parent.variables))
                stages.update((name.lower(), stage) for name in words[2:])
            elif instruction.keyword == "ARG":
                for name, equals, default in (word.partition("=") for word in words):
                    value = default if equals else before_any.variables.get(name, "")
                    stage.variables[name] = arguments.get(name, value)
            elif instruction.keyword == "ENV" and "=" in words[0]:
                for word in words:
                    name, _, value = word.partition("=")
                    stage.variables[name] = value
            elif instruction.keyword == "ENV":
                stage.variables[words[0]] = " ".join(words[1:])
            elif instruction.keyword == "USER":
                stage.user = words[0] or "root"
            elif instruction.keyword == "ENTRYPOINT":
                stage.has_entrypoint = any(words)
        return stages.get((target or "").lower(), stage)

    def lines_with(self, pattern: re.Pattern[str]) -> list[int]:
        return [
            instruction.line
            for instruction in self.instructions
            if any(map(pattern.search, [instruction.text, *(heredoc.body for heredoc in instruction.heredocs)]))
        ]

    def sources(self) -> Iterator[str]:
        """The patterns by which it reads its build context."""
        for instruction in self.instructions:
            if "--mount" in instruction.buildkit_flags:
                yield "."
            elif instruction.keyword in ("COPY", "ADD") and not any("--from=" in flag for flag in instruction.flags):
                yield from (_VARIABLE.sub("*", word) for word in instruction.words[:-1])

    def buildkit_features(self) -> Iterator[tuple[int, str]]:
        """By line, what the classic builder would refuse or get wrong. Heredocs are rewritten, so they need none."""
        for instruction in self.instructions:
            yield from ((instruction.line, f"{instruction.keyword} {flag}") for flag in instruction.buildkit_flags)
            written = " ".join([*instruction.flags, instruction.text])
            if instruction.keyword in ("ARG", "FROM") and (found := _PLATFORM_ARGUMENT.search(written)):
                yield instruction.line, f"the argument {found[0]}"

    def unsupported(self) -> Iterator[tuple[int, str]]:
        """By line, what is never built."""
        for name, (line, value) in self.directives.items():
            if name == "syntax" and not _STANDARD_SYNTAX.fullmatch(value):
                yield line, "a syntax other than docker/dockerfile"
            if name == "escape" and value != "\\":
                yield line, "an escape character other than the backslash"
        for instruction in self.instructions:
            for flag in instruction.flags:
                if flag.startswith(_HOST_ACCESS):
                    yield instruction.line, f"{flag}: a build gets no access to the host"
            files = instruction.heredocs if instruction.keyword in ("COPY", "ADD") else ()
            if any(not file.quoted and _EXPANDED_IN_A_FILE.search(file.body) for file in files):
                yield instruction.line, "variables in a copied heredoc; quote its name, or write the file with RUN cat"

    def _parse(self) -> Iterator[Instruction]:
        index, text, first = 0, "", 0
        while index < len(self.lines):
            line = self.lines[index]
            index += 1
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            first = first or index
            text += _CONTINUED.sub("", line)
            if not _CONTINUED.search(line) and (found := _INSTRUCTION.fullmatch(text)):
                instruction = Instruction(first, index, found[1].upper(), tuple(found[2].split()), found[3])
                if instruction.keyword in ("RUN", "COPY", "ADD"):
                    instruction = self._with_heredocs(instruction)
                yield instruction
                index, text, first = instruction.last_line, "", 0

    def _with_heredocs(self, instruction: Instruction) -> Instruction:
        heredocs, start = [], instruction.last_line
        for found in (found for found in HEREDOC.finditer(instruction.text) if found["name"]):
            rest = [line.lstrip("\t") if found["tabs"] else line for line in self.lines[start:]]
            if found["name"] in rest:  # otherwise it is a shift, as in $((1 << 4))
                end = start + rest.index(found["name"])
                body = "".join(f"{line}\n" for line in self.lines[start:end])
                heredocs.append(Heredoc(found["name"], bool(found["quote"]), bool(found["tabs"]), body))
                start = end + 1
        return replace(instruction, last_line=start, heredocs=tuple(heredocs))


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    """A variable that the file does not set stays as it is written."""
    return _VARIABLE.sub(lambda found: variables.get(found[1] or found[2]) or found[3] or found[0], word)
