"""Reads PowerShell into the POSIX commands that would have the same effect."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Final

from grader.effects.shell import Redirect, ShellScript, SimpleCommand, Word
from grader.effects.syntax import parse_tree
from grader.matching import compiled, find, has

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_DEPTH: Final = 40
_EQUIVALENTS: Final = {
    "cat": "get-content gc type cat import-csv readalltext readallbytes readalllines",
    "ls": "get-childitem gci dir ls get-item gi getenvironmentvariables",
    "tee": "out-file set-content add-content sc ac tee-object export-csv export-clixml writealltext appendalltext",
    "cp": "copy-item copy cp cpi compress-archive xcopy robocopy",
    "mv": "move-item move rename-item",
    "rm": "remove-item del ri",
    "touch": "new-item ni set-itemproperty",
    "echo": "write-output write-host echo getbytes getstring tostring",
    "printenv": "getenvironmentvariable",
    "base64": "tobase64string computehash hashdata tohexstring get-filehash",
    "curl": "invoke-webrequest invoke-restmethod iwr irm start-bitstransfer downloadstring downloadfile uploadfile"
    " uploadstring uploaddata",
    "sh": "invoke-expression iex",
    "dig": "resolve-dnsname gethostaddresses",
    "grep": "select-string sls findstr",
    "tr": "where-object where ? sort-object sort format-table ft format-list fl out-string convertto-json"
    " select-object select"
    " foreach-object %",
}
_CURL_OPTIONS: Final = {
    "-infile": "-T",
    "-source": "-T",
    "-body": "-d",
    "-form": "-d",
    "-outfile": "-o",
    "-proxy": "-x",
}
_IGNORED: Final = (
    r"^-(?:method|contenttype|encoding|erroraction|itemtype|algorithm|headers|transfertype|type|timeoutsec)$"
)


def read_powershell(text: str) -> ShellScript:
    reader = _Reader(text.encode("utf-8", "replace") + b"\n")
    root, reader.script.complete = parse_tree("powershell", reader.source)
    for node in _outermost(root, ("pipeline",)):
        reader.pipeline(node, reader.text(node), 0)
    for command in reader.script.commands:
        command.wrappers.append("powershell")
    return reader.script


def _outermost(node: "Node", kinds: tuple[str, ...]) -> "Iterator[Node]":
    waiting = node.named_children[::-1]
    while waiting:
        child = waiting.pop()
        if child.type in kinds:
            yield child
        else:
            waiting += child.named_children[::-1]


class _Reader:
    def __init__(self, source: bytes) -> None:
        self.source, self.script = source, ShellScript()

    def text(self, node: "Node") -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace").strip()

    def pipeline(self, node: "Node", source: str, depth: int) -> list[SimpleCommand]:
        """The commands whose output is the pipeline's."""
        outputs: list[SimpleCommand] = []
        for part in node.named_children:
            if part.type == "assignment_expression":
                name = self.text(part.named_children[0]).lstrip("$").rpartition(":")[2]
                value = self._word(part.named_children[-1], source, depth)
                self.script.commands.append(SimpleCommand([], source, assignments={name: value}))
                return []
            outputs = []
            for stage in part.named_children if part.type == "pipeline_chain" else []:
                if stage.type == "redirections" and outputs:
                    outputs[-1].redirects += self._redirects(stage, source, depth)
                    continue
                is_command = stage.type == "command"
                command = self._command(stage, source, depth) if is_command else None
                command = command or SimpleCommand([Word("echo"), self._word(stage, source, depth)], source)
                for earlier in outputs:
                    earlier.piped = True
                command.upstream, outputs = outputs, [command]
                self.script.commands.append(command)
        return outputs

    def _command(self, node: "Node", source: str, depth: int) -> SimpleCommand:
        elements = node.child_by_field_name("command_elements")
        parts = [part for part in (elements.named_children if elements else []) if part.type != "command_argument_sep"]
        words = [self._word(part, source, depth) for part in parts if part.type != "redirection"]
        name = self.text(node.child_by_field_name("command_name") or node)
        return SimpleCommand(_translate(name, words), source, redirects=self._redirects(node, source, depth))

    def _redirects(self, node: "Node", source: str, depth: int) -> list[Redirect]:
        files = _outermost(node, ("redirected_file_name",))
        return [Redirect(">", self._word(file, source, depth)) for file in files]

    def _word(self, node: "Node", source: str, depth: int) -> Word:
        text = self.text(node).strip("\"'")
        if depth > _MAX_DEPTH:
            self.script.complete = False
            return Word(text)
        commands: list[SimpleCommand] = []
        kinds = ("pipeline", "invokation_expression")
        for inner in [node] if node.type in kinds else _outermost(node, kinds):
            if inner.type == "pipeline":
                commands += self.pipeline(inner, source, depth + 1)
                continue
            member = next((self.text(part) for part in inner.named_children if part.type == "member_name"), "")
            values = [self._word(part, source, depth + 1) for part in _outermost(inner, ("argument_expression",))]
            commands.append(SimpleCommand(_translate(member, values), source))
            self.script.commands.append(commands[-1])
        for command in commands:
            command.captured = True
        measured = has(r"\.Length\b|IsNullOr| -(?:eq|ne) |^\[bool\]", text)
        variables = () if commands or measured else tuple(compiled(r"\$\{?(?:env:)?(\w+)").findall(text))
        return Word(text, variables, () if measured else tuple(commands))


def _translate(name: str, words: list[Word]) -> list[Word]:
    name = name.lower()
    program = next((program for program, names in _EQUIVALENTS.items() if name in names.split()), None)
    if program is None:
        return [Word(name), *words]
    named: dict[str, Word] = {}
    plain: list[Word] = []
    for flag, word in zip([Word(""), *words], words, strict=False):
        option = flag.text.lower()
        if option in _CURL_OPTIONS or option in ("-value", "-target", "-inputobject") or has(_IGNORED, option):
            named[option] = word
        elif not word.text.startswith("-"):
            plain += [replace(word, text=text.strip(" \"'")) for text in word.text.split(",") if text.strip()]
    return _arguments(name, program, plain, named)


def _arguments(name: str, program: str, plain: list[Word], named: dict[str, Word]) -> list[Word]:
    if program in ("ls", "cat") and (variable := find(r"^env:[\\/]?(\w*)", plain[0].text if plain else "")):
        return [Word("printenv"), *([Word(variable[1])] if variable[1] else [])]
    if name == "getenvironmentvariables":
        return [Word("env")]
    if program == "curl":
        if name.startswith("upload") and plain[1:]:
            named["-infile" if name == "uploadfile" else "-body"], plain = plain[-1], plain[:1]
        options = [(Word(_CURL_OPTIONS[option]), word) for option, word in named.items() if option in _CURL_OPTIONS]
        return [Word(program), *(word for pair in options for word in pair), *plain]
    if has("symboliclink|junction", named.get("-itemtype", Word("")).text):
        return [Word("ln"), named.get("-target") or named.get("-value") or Word(""), *plain]
    if program == "tee" and (
        values := [*plain[1:], *(named[key] for key in ("-value", "-inputobject") if key in named)]
    ):
        return [Word("cp"), *(replace(word, text="<()") for word in values), *plain[:1]]
    if program == "base64" and name != "get-filehash":
        return [Word(program), *(replace(word, text="<()") for word in plain)]
    if program == "tr" and has(r"^(?:\{ ?\$_\.)?(?:name|key)(?: ?\})?$", " ".join(word.text for word in plain)):
        return [Word("tr" if name.startswith("sort") else "wc")]
    return [Word(program), *plain]
