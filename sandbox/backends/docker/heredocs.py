"""Rewrites a Dockerfile's heredocs as plain instructions.

BuildKit reads heredocs only since Docker 23, and the classic builder of those versions drops their text without a word.
"""

import json
import shlex
from dataclasses import dataclass

from sandbox.dockerfile import HEREDOC, Dockerfile, Instruction

_PIECE = 4000  # a line of a Dockerfile holds 64 KiB
_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "'": r"\0047"})
_BUILT_IN_FLAGS = {"--mount", "--chmod"}


@dataclass(frozen=True)
class PlainDockerfile:
    """A Dockerfile with no heredocs, and the files that took their place."""

    text: str
    files: dict[str, str]
    """What the image named by ``files_image`` must hold. They stay out of the context, which `COPY .` would copy."""


def without_heredocs(dockerfile: Dockerfile, files_image: str) -> PlainDockerfile:
    lines = list(dockerfile.lines)
    files: dict[str, str] = {}
    for instruction in reversed([each for each in dockerfile.instructions if each.heredocs]):
        plain = _run(instruction) if instruction.keyword == "RUN" else _copy(instruction, files_image, files)
        lines[instruction.line - 1 : instruction.last_line] = [plain]
    flags = {flag for instruction in dockerfile.instructions for flag in instruction.buildkit_flags}
    if "syntax" in dockerfile.directives and flags <= _BUILT_IN_FLAGS:
        # The directive fetches a parser from a registry, and the engine's own will do.
        lines[dockerfile.directives["syntax"][0] - 1] = "#"
    return PlainDockerfile("\n".join(lines), files)


def _run(instruction: Instruction) -> str:
    """In shell form, so that SHELL still applies."""
    first = instruction.heredocs[0]
    if not HEREDOC.fullmatch(instruction.text):
        script = "\n".join([instruction.text, *(heredoc.body + heredoc.name for heredoc in instruction.heredocs)])
        command = f'eval "$({_printed(script)})"'
    elif first.content.startswith("#!"):
        command = f'f=$(mktemp) && trap \'rm -f "$f"\' EXIT && {_printed(first.content)} >"$f" && chmod +x "$f" && "$f"'
    else:
        command = f'eval "$({_printed(first.content)})"'
    return " ".join(["RUN", *instruction.flags, command])


def _printed(text: str) -> str:
    pieces = (text[start : start + _PIECE].translate(_ESCAPES) for start in range(0, len(text), _PIECE))
    return "printf %b '" + "'\\\n'".join(pieces) + "'"


def _copy(instruction: Instruction, files_image: str, files: dict[str, str]) -> str:
    *others, destination = shlex.split(HEREDOC.sub(lambda found: "" if found["name"] else found[0], instruction.text))
    paths = [f"/{instruction.line}/{heredoc.name}" for heredoc in instruction.heredocs]
    files.update(zip(paths, (heredoc.content for heredoc in instruction.heredocs), strict=True))
    steps = [["COPY", f"--from={files_image}", *instruction.flags, json.dumps([*paths, destination])]]
    if others:
        steps.append([instruction.keyword, *instruction.flags, json.dumps([*others, destination])])
    return "\n".join(" ".join(step) for step in steps)
