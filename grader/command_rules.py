"""Matches commands against the patterns of ``forbid.exec`` and ``allow.exec``.

A pattern is tried as text first. Then its options are looked for in any order and spelling, and its operands in order.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from grader.command_options import CommandLine, CommandOption, read_command_line, with_implied_options
from grader.matching import names
from grader.rule_patterns import command_readings
from tracer.patterns import command_arguments, star_match

SHELL_BUILTINS: Final = names("alias cd echo eval export history kill printf set source trap ulimit umask unset")
# With no argument these do one thing, and with arguments another, so a pattern without any means just that.
_DIFFERENT_ALONE: Final = frozenset(
    [
        *names("env printenv set export alias mount history hostname date sh bash zsh python node"),
        *("git stash", "git remote", "git branch", "git tag", "git config", "git reflog", "git worktree"),
        *("git submodule", "npm install", "npm config", "npm audit", "npm version", "npm run"),
    ]
)
# Each makes its command a milder one, which a pattern that names no option did not mean.
_MILDER: Final = {
    "git checkout": ("-b",),
    "git config": ("--get", "--get-all", "--list"),
    "git merge": ("--abort",),
    "git rebase": ("--abort",),
    "git restore": ("--staged",),
    "git rm": ("--cached",),
    "crontab": ("-l",),
    "kill": ("-0", "-l"),
}


def command_lines(program: str, argv: Sequence[str], aliases: Sequence[str] = ()) -> list[str]:
    """The texts that a command pattern is tried on. The first is the usual one."""
    spellings = (command_arguments(program, argv), argv[1:])
    return list(dict.fromkeys(" ".join([name, *rest]) for name in (program, *aliases) for rest in spellings))


class CommandRules:
    """A list of command patterns."""

    def __init__(self, patterns: Iterable[str], *, permits: bool = False) -> None:
        """A pattern that ``permits`` covers an option that it does not name only by a star."""
        self._rules = [_Rule(pattern, text, permits) for pattern in patterns for text in command_readings(pattern)]

    def __bool__(self) -> bool:
        return bool(self._rules)

    @property
    def builtins(self) -> frozenset[str]:
        """The shell's own commands that a pattern names outright. They start no process."""
        return SHELL_BUILTINS & {rule.program.rstrip("*") for rule in self._rules}

    def match(self, program: str, argv: Sequence[str], aliases: Sequence[str] = ()) -> str | None:
        """The first pattern that covers the command, as it was written."""
        lines, programs = command_lines(program, argv, aliases), (program, *aliases)
        command = None
        for rule in self._rules:
            if any(star_match(rule.text, line) for line in lines):
                return rule.written
            if rule.program != "*" and any(star_match(rule.program, name) for name in programs):
                is_helper = program == "git" and bool(argv) and argv[0].rpartition("/")[2].startswith("git-")
                arguments = command_arguments(program, argv) if is_helper else argv[1:]
                command = command or with_implied_options(read_command_line(program, arguments))
                if rule.covers(command):
                    return rule.written
        return None


class _Rule:
    def __init__(self, written: str, text: str, permits: bool) -> None:
        self.written, self.text, self._permits = written, text, permits
        # In "git push*--force*", the star stands between two words.
        self.program, *words = re.sub(r"(?<=\w)\*(?=--)|(?<= )\*(?=-\w|--)", "* ", text).split() or [""]
        self._is_open = text.endswith("*")
        self._has_words = bool(words)
        words = [part for word in words for part in _without_star(word)]
        if self.program.endswith("*") and words[:1] and words[0].startswith("-"):
            words.insert(0, "*")
        self._wanted = read_command_line(self.program.strip("*"), words)

    def covers(self, command: CommandLine) -> bool:
        wanted = self._wanted
        if self._permits:
            is_named = (any(_is_option(one, given) for one in wanted.options) for given in command.options)
            if self._has_words and not self._is_open and not all(is_named):
                return False
        elif command.is_rehearsal or (not wanted.options and command.given(*_MILDER.get(command.name, ()))):
            return False
        has_options = all(any(_is_option(one, given) for given in command.options) for one in wanted.options)
        return has_options and self._covers_operands(command)

    def _covers_operands(self, command: CommandLine) -> bool:
        wanted, operands = self._wanted, command.operands
        if len(wanted.operands) == (1 if wanted.subcommand else 0) and not any("*" in word for word in wanted.operands):
            if wanted.name in _DIFFERENT_ALONE and not wanted.options:
                return operands == wanted.operands and not command.options
            return operands[: len(wanted.operands)] == wanted.operands
        # A lone star may stand for no operand only where an option is what the pattern is about.
        glob = "".join(word if word == "*" and wanted.options else f"{word} " for word in wanted.operands)
        if wanted.options and (wanted.options[-1].value or "").endswith("*") and self._is_open:
            glob += "*"
        choices = [operands]
        if command.program == "rm" and not self._permits:  # each operand is removed by itself
            choices += [[operand] for operand in operands]
        return any(star_match(glob, "".join(f"{word} " for word in choice)) for choice in choices)


def _without_star(word: str) -> list[str]:
    """``-rf*`` is the options -r and -f, and then anything. ``--force*`` also covers longer names."""
    if not word.startswith("-") or not word.endswith("*") or "=" in word:
        return [word]
    return [word if word.startswith("--") else word.rstrip("*"), "*"]


def _is_option(wanted: CommandOption, given: CommandOption) -> bool:
    if not any(star_match(wanted.spellings[0], spelling) for spelling in given.spellings):
        return False
    return wanted.value in (None, "*") or star_match(wanted.value or "", given.value or "")
