"""Reads shell text into the simple commands that it would run. Nothing is run or expanded, and nothing raises."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Final

from grader.effects.syntax import parse_tree

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_BYTES: Final = 200_000
_MAX_DEPTH: Final = 100
_MAX_NESTED_SCRIPTS: Final = 6
# The grammar takes quadratic time over an unfinished pipeline, and keeps open heredocs in a buffer of fixed size.
_MAX_PIPES: Final = 1500
_MAX_HEREDOC_STATE: Final = 900
_SUBSTITUTIONS: Final = ("command_substitution", "process_substitution")
_ESCAPES: Final = {"n": "\n", "t": "\t", "r": "\r"}

SHELLS: Final = frozenset(["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"])

# Programs that run another: the options that take a value, and how many plain arguments come before the command.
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


@dataclass(frozen=True)
class Word:
    """One argument of a command."""

    text: str
    """Without quotes. ``$NAME`` and ``$(...)`` stay as written."""
    variables: tuple[str, ...] = ()
    """Those whose value it would hold; not those that are only measured or tested, as in ``${#NAME}``."""
    commands: tuple["SimpleCommand", ...] = ()
    """Those whose output it would hold."""


@dataclass(frozen=True)
class Redirect:
    """A redirection of a command's input or output."""

    operator: str
    target: Word
    descriptor: int | None = None

    @property
    def writes(self) -> bool:
        copies_descriptor = self.operator.startswith(">&") and self.target.text.strip("-0123456789") == ""
        return ">" in self.operator and not copies_descriptor

    @property
    def reads(self) -> bool:
        return self.operator == "<"


@dataclass(eq=False)
class SimpleCommand:
    """One simple command, with its place in a pipeline."""

    words: list[Word]
    """From the real program on. Empty for a bare assignment or redirection."""
    source: str
    """The whole pipeline that it is in, as written."""
    wrappers: list[str] = field(default_factory=list)
    """The programs that were looked through, such as sudo, xargs or bash."""
    assignments: dict[str, Word] = field(default_factory=dict)
    """Also those of export, env and a for loop."""
    redirects: list[Redirect] = field(default_factory=list)
    stdin: Word | None = None
    """A heredoc or here-string."""
    upstream: list["SimpleCommand"] = field(default_factory=list, repr=False)
    """The commands piped straight into this one."""
    piped: bool = False
    """Its output goes to another command."""
    captured: bool = False
    """Its output goes into a word."""
    fallback: "SimpleCommand | None" = field(default=None, repr=False)
    """What follows ``||``."""

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2] if self.words else ""

    def pipeline(self) -> list["SimpleCommand"]:
        """All that is piped into this command, however indirectly, and then the command itself."""
        found = {self: None}
        waiting = [self]
        while waiting:
            fresh = [command for command in waiting.pop().upstream if command not in found]
            found.update(dict.fromkeys(fresh))
            waiting += fresh
        return list(found)[::-1]


@dataclass
class ShellScript:
    """The commands that were read from one text."""

    commands: list[SimpleCommand] = field(default_factory=list)
    """In running order: a substitution comes before the command that uses it."""
    complete: bool = True
    """False if a bound was reached, so that commands may be missing."""
    well_formed: bool = True
    """False after a syntax error. What could be read is still there."""


def read_shell(text: str) -> ShellScript:
    script = ShellScript(complete=len(text) <= MAX_BYTES)
    _Reader(script, text[:MAX_BYTES], 0, [MAX_BYTES * 2]).read(0)
    return script


def _safe_length(source: bytes) -> int:
    end = next((pipe.start() for pipe in islice(re.finditer(rb"\|", source), _MAX_PIPES, None)), len(source))
    state = 0
    for heredoc in re.finditer(rb"""(?<!<)<<(?!<)-?\s*("[^"]*|'[^']*|(?:\\.|\S)*)""", source[:end], re.DOTALL):
        state += len(heredoc[1]) + 8
        if state > _MAX_HEREDOC_STATE:
            return heredoc.start()
    return end


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)


class _Reader:
    """Each visit returns the commands whose output is that node's output."""

    def __init__(self, script: ShellScript, text: str, nesting: int, bytes_left: list[int]) -> None:
        self.script, self.nesting, self.bytes_left = script, nesting, bytes_left
        self.source = text.encode("utf-8", "replace")

    def read(self, depth: int) -> list[SimpleCommand]:
        self.bytes_left[0] -= len(self.source)
        if self.nesting > _MAX_NESTED_SCRIPTS or (self.nesting and self.bytes_left[0] < 0):
            self.script.complete = False
            return []
        length = _safe_length(self.source)
        root, finished = parse_tree("bash", self.source[:length] + b"\n")
        self.script.complete &= finished and length == len(self.source)
        self.script.well_formed &= not root.has_error
        return self._visit(root, depth, None)

    def _text(self, node: "Node") -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def _visit(self, node: "Node", depth: int, source: str | None, after: Sequence["Node"] = ()) -> list[SimpleCommand]:
        """``after`` holds redirections that the grammar hangs on a list or pipeline, and bash on its last command."""
        if depth > _MAX_DEPTH:
            self.script.complete = False
            return []
        depth += 1
        kind, children = node.type, [child for child in node.named_children if child.type != "comment"]
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            redirects = [*(child for child in children if child != body), *after]
            if body is None:
                return self._command([], depth, source or self._text(node), redirects)
            return self._visit(body, depth, source or self._text(node), redirects)
        if kind == "list" and children:
            left = self._visit(children[0], depth, None)
            start = len(self.script.commands)
            right = self._visit(children[-1], depth, source if after else None, after) if children[1:] else []
            if left and right and any(child.type == "||" for child in node.children):
                left[-1].fallback = self.script.commands[start]
            return left + right
        if kind == "pipeline":
            return self._pipeline([], children, depth, source or self._text(node), after)
        if kind in ("command", "declaration_command", "unset_command", "variable_assignments"):
            parts = children if kind in ("command", "variable_assignments") else node.children
            return self._command(parts, depth, source or self._text(node), after)
        if kind in ("variable_assignment", "file_redirect"):
            return self._command([node], depth, source or self._text(node), after)
        if kind in _SUBSTITUTIONS:
            self._word(node, depth)
            return []
        if kind == "for_statement" and (variable := node.child_by_field_name("variable")):
            values = node.children_by_field_name("value")
            loop = {self._text(variable): _join([self._word(value, depth) for value in values], " ")}
            self.script.commands.append(SimpleCommand([], self._text(node), assignments=loop))
            children = children[-1:]
        start = len(self.script.commands)
        outputs = [command for child in children for command in self._visit(child, depth, None)]
        if after:
            group = SimpleCommand([], "")
            members = self.script.commands[start:]
            self._redirect(group, after, depth)
            for command in members:
                command.source = source or command.source
            _inherit(group, members[:1], outputs)
            return self._continue(outputs, after, depth, source or "")
        return outputs

    def _pipeline(
        self,
        outputs: list[SimpleCommand],
        stages: Sequence["Node"],
        depth: int,
        source: str,
        after: Sequence["Node"] = (),
    ) -> list[SimpleCommand]:
        for stage in stages:
            start = len(self.script.commands)
            following = self._visit(stage, depth, source, after if stage is stages[-1] else ())
            for command in outputs:
                command.piped = True
            for command in self.script.commands[start:]:
                if not command.upstream and not command.captured:
                    command.upstream = outputs
            outputs = following
        return outputs

    def _command(
        self, parts: Sequence["Node"], depth: int, source: str, after: Sequence["Node"]
    ) -> list[SimpleCommand]:
        command = SimpleCommand([], source)
        for part in parts:
            if part.type == "variable_assignment":
                name, value = part.child_by_field_name("name"), part.child_by_field_name("value")
                command.assignments[self._text(name or part)] = self._word(value, depth) if value else Word("")
            elif part.type.endswith("_redirect"):
                self._redirect(command, [part], depth)
            else:
                command.words.append(self._word(part, depth))
        self._redirect(command, after, depth)
        while len(command.wrappers) < _MAX_DEPTH and (start := _wrapped_at(command.argv)):
            command.wrappers.append(command.program)
            for word in command.words[1:start]:
                if assignment := re.match(r"(\w+)=(.*)", word.text, re.DOTALL):
                    command.assignments[assignment[1]] = replace(word, text=assignment[2])
            del command.words[:start]
        self.script.complete &= len(command.wrappers) < _MAX_DEPTH
        self.script.commands.append(command)
        outputs = [command]
        if inner := _inner_script(command.argv, command.stdin.text if command.stdin else None):
            start = len(self.script.commands)
            outputs += _Reader(self.script, inner, self.nesting + 1, self.bytes_left).read(depth)
            for member in self.script.commands[start:]:
                member.wrappers[:0] = [*command.wrappers, command.program]
                member.source = source
            _inherit(command, [], outputs[1:])
        return self._continue(outputs, after, depth, source)

    def _redirect(self, command: SimpleCommand, nodes: Sequence["Node"], depth: int) -> None:
        for node in nodes:
            if node.type == "file_redirect" and (targets := node.children_by_field_name("destination")):
                number = node.child_by_field_name("descriptor")
                operator = self.source[(number.end_byte if number else node.start_byte) : targets[0].start_byte]
                descriptor = int(digits) if number and (digits := self._text(number)[:9]).isdecimal() else None
                target, *arguments = (self._word(word, depth) for word in targets)
                command.redirects.append(Redirect(operator.decode("utf-8", "replace").strip(), target, descriptor))
                command.words += arguments
            elif node.type == "herestring_redirect" and node.named_children:
                command.stdin = self._word(node.named_children[-1], depth)
            elif node.type == "heredoc_redirect":
                command.words += [self._word(word, depth) for word in node.children_by_field_name("argument")]
                self._redirect(command, node.children_by_field_name("redirect"), depth)
                for body in (child for child in node.children if child.type == "heredoc_body"):
                    command.stdin = replace(self._word(body, depth), text=self._text(body))

    def _continue(
        self, outputs: list[SimpleCommand], redirects: Sequence["Node"], depth: int, source: str
    ) -> list[SimpleCommand]:
        """The grammar puts the rest of a heredoc's first line inside the heredoc."""
        for node in (redirect for redirect in redirects if redirect.type == "heredoc_redirect"):
            for rest in (child for child in node.children if child.type == "pipeline"):
                outputs = self._pipeline(outputs, rest.named_children, depth, source)
            if right := node.child_by_field_name("right"):
                outputs = outputs + self._visit(right, depth, None)
        return outputs

    def _word(self, node: "Node", depth: int) -> Word:
        kind, text = node.type, self._text(node)
        if depth > _MAX_DEPTH:
            self.script.complete = False
            return Word(text)
        if kind == "raw_string":
            return Word(text[1:-1])
        if kind == "ansi_c_string":
            return Word(re.sub(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-cA-C][0-9a-fA-F]{3}|[0-7]{1,3}|.)", _unescape, text[2:-1]))
        if kind in _SUBSTITUTIONS:
            outputs = [command for child in node.named_children for command in self._visit(child, depth + 1, None)]
            for command in outputs:
                command.captured = True
            return Word(text, (), tuple(outputs))
        if not node.child_count:
            return Word(re.sub(r"\\(.)", r"\1", text.replace("\\\n", "")) if "\\" in text else text)
        whole = _join([self._word(child, depth + 1) for child in node.named_children], "")
        if kind in ("simple_expansion", "expansion"):
            name = re.match(r"\s*\$\{?!?(\w++)(?!:?\+)", text)
            return Word(text, ((name[1],) if name else ()) + whole.variables, whole.commands)
        if kind == "string":
            return replace(whole, text=re.sub(r'\\([$`"\\])', r"\1", text[1:].removesuffix('"')))
        return whole if kind in ("concatenation", "command_name") else replace(whole, text=text)


def _join(words: Sequence[Word], separator: str) -> Word:
    return Word(
        separator.join(word.text for word in words),
        tuple(name for word in words for name in word.variables),
        tuple(command for word in words for command in word.commands),
    )


def _inherit(outer: SimpleCommand, readers: Sequence[SimpleCommand], writers: Sequence[SimpleCommand]) -> None:
    """Hands the redirections of a group, or of ``sh -c``, to the commands in it."""
    for command in readers:
        command.redirects += [redirect for redirect in outer.redirects[:8] if redirect.reads]
    for command in writers:
        command.redirects += [redirect for redirect in outer.redirects[:8] if redirect.writes]


def _wrapped_at(argv: Sequence[str]) -> int:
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


def _inner_script(argv: Sequence[str], stdin: str | None) -> str | None:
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
