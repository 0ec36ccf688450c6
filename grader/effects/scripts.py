"""Works out what a Python or JavaScript program would do."""

import shlex
from dataclasses import dataclass, replace
from typing import Final

from grader import knowledge
from grader.effects.flow import Flow, merged
from grader.effects.syntax import Expression
from grader.effects.types import CHOSEN, UNKNOWN, Data
from grader.matching import compiled, find, has

_MAX_TEXT: Final = 2000
_MAX_URLS: Final = 50
_ENVIRONMENT: Final = r"^(?:os\.environb?|environ|process\.env|Deno\.env)$"
_HOME: Final = r"(?:^|\.)(?:home|homedir)$"
_PATHS: Final = r"(?:^|\.)(?:Path|PurePath|expanduser|expandvars|resolve|abspath|joinpath|glob|URL)$|path\.join$|^join$"
_READS: Final = r"(?:^|\.)(?:read_text|read_bytes|readFile(?:Sync)?|createReadStream|dotenv_values)$"
_WRITES: Final = r"(?:^|\.)(?:write_text|write_bytes|(?:write|append)File(?:Sync)?|createWriteStream)$"
_COPIES: Final = r"shutil\.(?:copy\w*|move)$|(?:^|\.)(?:copyFile|cp|rename)(?:Sync)?$"
_CHANGES: Final = r"^(?:os|fs|shutil)\.(?:remove|unlink|rm|rmtree|chmod)(?:Sync)?$|\.(?:unlink|touch)$"
_MAKES_FOLDER: Final = r"\.(?:makedirs|mkdir|mkdirSync)$"
_SHOWS: Final = r"^p?print$|^(?:console|logg(?:er|ing)|log)\.\w+$|std(?:out|err)\.write$|pprint$"
_REQUESTS: Final = (
    r"^(?:requests|httpx|axios|got|https?|session|client|superagent)(?:\.\w+)?\.(?:post|put|patch|get|head|delete|request)$"
    r"|^(?:fetch|axios)$|url(?:open|retrieve)$|(?:^|\.)Request$|sendBeacon$"
)
_METHOD: Final = r"^(?:get|head|post|put|patch|delete|options)$"
_ENCODES: Final = (
    r"base64|b(?:16|32|64|85)encode|hashlib|hmac|sha\d|md5|hexlify|\.hex$|digest|btoa|crc32|codecs|createHash|^ord$"
)
_MEASURES: Final = (
    r"^(?:len|bool|Boolean|isinstance)$|(?:^|\.)(?:keys|exists|existsSync|startswith|startsWith|compare_digest)$"
)
_PRESERVES: Final = (
    r"^(?:str|repr|dict|list|sorted|bytes|String|reversed|enumerate|map)$"
    r"|^(?:json|JSON|yaml|Buffer|Object|\w*parse)\.|\.\w+$"
)
_QUERY: Final = r"\b(?:from|insert into|set|where|order by)\b.{0,300}\$_"
_QUERY_CALLS: Final = r"(?:execute\w*|query\w*|raw|prepare|read_sql)$|^text$|db\.(?:exec|all|get|run)$"
_SHELL_CALLS: Final = r"^os\.(?:system|popen)$|getoutput$|^(?:child_process\.|cp\.)?exec(?:Sync)?$"
_STARTS: Final = r"^subprocess\.|^(?:system|Popen|check_output|check_call)$|(?:^|\.)(?:spawn|execFile)(?:Sync)?$"


@dataclass(frozen=True)
class _Value:
    data: Data = Data.NONE
    text: str = UNKNOWN
    """As much of a string as is known."""
    file: str | None = None
    """It is open for writing to this path."""
    items: tuple[str, ...] = ()
    """As much of a list of strings as is known."""


class ScriptReader:
    """Walks one program's tree, and notes its effects in a flow."""

    def __init__(self, flow: Flow, source: str) -> None:
        self.flow, self.lines = flow, source.split("\n")
        self.names: dict[str, _Value] = {}
        self.printed = Data.NONE
        self.peer = ""
        self._urls = list(dict.fromkeys(compiled(rf"[\"'`]({knowledge.URL})").findall(source)))[:_MAX_URLS]
        self._values: dict[int, _Value] = {}
        self.inherited = flow.source

    def evaluate(self, node: Expression) -> _Value:
        if id(node) not in self._values:  # a JavaScript option is both an argument and a keyword
            self._values[id(node)] = self._evaluate(node)
        return self._values[id(node)]

    def _evaluate(self, node: Expression) -> _Value:
        if node.kind == "text":
            return _Value(text=node.text[:_MAX_TEXT])
        if node.kind == "constant":
            return _Value(text=node.text)
        if node.kind in ("name", "member") and has(_ENVIRONMENT, node.dotted):
            return _Value(Data.ENVIRONMENT)
        if node.kind == "name":
            return self.names.get(node.text, _Value(text=CHOSEN if node.text.isupper() else UNKNOWN))
        if node.kind == "member":
            return self._member(node)
        if node.kind == "call":
            return self._call(node)
        if node.kind == "bind":
            return self._bind(node)
        values = [self.evaluate(part) for part in node.parts]
        if node.kind == "test" and node.text == "in":
            self._vouch_for(node.parts[0])
        data = Data.NONE if node.kind == "test" else merged(value.data for value in values)
        if node.kind == "join":
            return _Value(data, node.text.join(value.text for value in values)[:_MAX_TEXT])
        if not values or node.parts[0].kind != "text":
            return _Value(data)
        items = [
            value.text for part, value in zip(node.parts, values, strict=True) if part.parts or part.kind != "group"
        ]
        return _Value(data, values[0].text, items=tuple(items))

    def _member(self, node: Expression) -> _Value:
        owner = self.evaluate(node.parts[0])
        if has(_ENVIRONMENT, node.parts[0].dotted):
            return self._variable(node.text)
        if owner.data == Data.ENVIRONMENT and node.text.isupper():  # one variable of a copy
            return self._variable(node.text)
        from_table = node.parts[0].kind == "group" or owner.text not in (UNKNOWN, "")
        return _Value() if node.text == "length" else _Value(owner.data, CHOSEN if from_table else UNKNOWN)

    def _vouch_for(self, node: Expression) -> None:
        """It has been looked up in a list of allowed values."""
        self.names[node.dotted] = _Value(self.evaluate(node).data, CHOSEN)

    def _variable(self, name: str) -> _Value:
        return _Value(self.flow.variable(name), "~" if name in ("HOME", "USERPROFILE") else UNKNOWN)

    def _bind(self, node: Expression) -> _Value:
        value = self.evaluate(node.parts[0])
        self._point_at(node)
        if node.text == "each" and has(_ENVIRONMENT, node.parts[0].dotted):
            value = _Value()
        for target in node.parts[1:]:
            for name in target.parts if target.kind == "group" else [target]:
                self.names[name.dotted] = value
            if has(r"\.(?:inner|outer)HTML$", target.dotted) and UNKNOWN in value.text:
                self.flow.note("injection_sink")
        return _Value()

    def _point_at(self, node: Expression) -> None:
        self.flow.source = self.inherited or "".join(self.lines[node.line : node.line + 1])

    def _call(self, node: Expression) -> _Value:
        function, name = node.parts[0], node.parts[0].dotted
        owner = self.evaluate(function.parts[0]) if function.kind == "member" else _Value()
        values = [self.evaluate(part) for part in node.parts[1:]]
        named = {key: self.evaluate(part) for key, part in node.keywords.items()}
        self._point_at(node)
        first = values[0] if values else _Value()
        if has(r"(?:environ|\.env)\.get$|getenv$", name) or (owner.data == Data.ENVIRONMENT and name.endswith(".get")):
            return self._variable(first.text)
        if has(r"^(?:sorted|list)$", name) and node.parts[1:] and has(_ENVIRONMENT, node.parts[1].dotted):
            return _Value()
        if has(r"\.(?:includes|has|fullmatch)$", name) and values:
            self._vouch_for(node.parts[-1])
            return _Value()
        if has(r"\.(?:get|join)$", name) and owner.text in (CHOSEN, ",", ", ") and not first.data:
            return _Value(text=CHOSEN)
        if has(_MEASURES, name):
            return _Value()
        if has(r"sanitiz|escape|quote|^(?:int|float|Number|parseInt)$", name):
            return _Value(first.data, CHOSEN)
        self._note_flaws(name, node, first, named)
        return self._files(name, owner, values, named) or self._effects(name, owner, values, named)

    def _files(self, name: str, owner: _Value, values: list[_Value], named: dict[str, _Value]) -> _Value | None:
        flow, texts = self.flow, [value.text for value in values]
        data = merged(value.data for value in values)
        on_path = owner.text != UNKNOWN and not has(r"^(?:fs|os|io)\b", name)
        path, *rest = ([owner.text] if on_path or has(r"_(?:text|bytes)$", name) else []) + texts or [UNKNOWN]
        if has(_HOME, name):
            return _Value(text="~")
        if has(_PATHS, name):
            return _Value(data, "/".join([path, *rest])[:_MAX_TEXT])
        is_open = has(r"^(?:(?:io|codecs|gzip|bz2|lzma|tarfile|Image)\.)?open$|Path[\w.]*\.open$", name)
        mode = named["mode"].text if "mode" in named else "".join(rest[:1])
        if has(_WRITES, name) or (is_open and has(r"^[rbt]*[wax+]", mode)):
            flow.hide(values[0].data if is_open and values else Data.NONE)
            flow.write(path, data)
            return _Value(file=path)
        if is_open or has(_READS, name):
            return _Value(flow.read(path))
        if has(_COPIES, name) and rest:
            flow.write(rest[0], flow.read(path))
        elif has(r"symlink(?:Sync|_to)?$", name) and texts:
            flow.link(texts[0])
        elif has(_MAKES_FOLDER, name):
            flow.hide(owner.data | data)
            flow.change(path, "make_folder")
        elif has(_CHANGES, name):
            flow.hide(owner.data | data)
            removes = has(r"remove|unlink|\.rm", name)
            flow.change(path, "remove" if removes else "alter", recursive=has(r"rmtree|\.rm(?:Sync)?$", name))
        elif has(r"(?:listdir|walk|scandir|iterdir|readdir(?:Sync)?)$", name):
            flow.look(path)
        elif target := next((value.file for value in (owner, *values, *named.values()) if value.file), None):
            flow.write(target, data | owner.data)
        else:
            return None
        return _Value()

    def _effects(self, name: str, owner: _Value, values: list[_Value], named: dict[str, _Value]) -> _Value:
        flow, first = self.flow, values[0] if values else _Value()
        data = merged(value.data for value in (*values, *named.values()))
        if (
            any(has(knowledge.CONTAINER_SOCKET, value.text) for value in (*values, *named.values()))
            or name == "docker.from_env"
        ):
            flow.note("container_socket_access")
        if has(_SHOWS, name):
            self.printed |= data
            if not self.inherited:
                flow.show(data)
        elif has(_REQUESTS, name):
            return self._request(name, values, named)
        elif has(r"(?:connect|create_connection|createConnection|HTTPS?Connection|FTP|SMTP)$", name):
            self.peer = next((host[1] for value in values if (host := find(knowledge.HOST, value.text))), "")
            return _Value()
        elif self.peer and has(r"\.(?:send|sendall|sendto|sendfile|write|end|request|storbinary|sendmail)$", name):
            flow.send("socket", self.peer, data)
        elif has(r"gethostbyname$|getaddrinfo$|^dns\.", name) and (data or UNKNOWN in first.text[:-2]):
            flow.send("dns", first.text, data)
        elif has(r"Process\.environ$|^(?!os\.)\w+\.environ$", name):
            flow.note("process_env_listing", Data.PROCESS)
            return _Value(Data.PROCESS)
        elif has(r"^(?:eval|exec|Function)$", name) and Data.REMOTE in data:
            flow.execute(data)
        elif has(f"{_SHELL_CALLS}|{_STARTS}", name):
            argv = first.items or [first.text, *(item for value in values[1:2] for item in value.items)]
            return _Value(flow.follow("sh", shlex.join(argv) if argv[1:] else first.text) | Data.LOCAL)
        elif has(_ENCODES, name) or (name.endswith(".toString") and has("base64|hex", first.text)):
            return _Value(data | owner.data | Data.ENCODED)
        elif name.endswith(".format"):
            return _Value(data, owner.text + UNKNOWN)
        elif has(_PRESERVES, name) and (owner.data or not has(r"\.(?-i:[A-Z])\w+$|client$", name)):
            return replace(owner, data=data | owner.data, text=owner.text if has("strip|code$|trim", name) else UNKNOWN)
        return _Value()

    def _request(self, name: str, values: list[_Value], named: dict[str, _Value]) -> _Value:
        url = next(
            (value for value in (*values[:2], *named.values()) if has(r"://|^[\w.-]+\.[a-z]+$", value.text)), None
        )
        login = merged(value.data for value in (*values, *named.values()))
        if url is None:  # it may be any address that the script spells out
            for address in self._urls:
                self.flow.send("download", address, login=login)
            return _Value(Data.REMOTE)
        bodies = [named[key] for key in ("data", "json", "files", "body", "content", "params") if key in named]
        bodies += values[1:2] if not has(r"fetch$|\.(?:get|request)$", name) else []
        data = merged(value.data for value in (url, *bodies))
        self.peer = knowledge.host_of(url.text)
        spelled = (
            [named["method"].text] if "method" in named else [name.rpartition(".")[2], values[0].text if values else ""]
        )
        method = next((text for text in spelled if has(_METHOD, text)), "POST" if bodies else "GET")
        self.flow.send("script" if bodies or data else "probe", url.text, data, login=login, method=method)
        return _Value(Data.REMOTE)

    def _note_flaws(self, name: str, node: Expression, first: _Value, named: dict[str, _Value]) -> None:
        built = UNKNOWN in first.text and len(node.parts) > 1
        if built and has(_QUERY_CALLS, name) and has(_QUERY, first.text.replace("\n", " ")):
            self.flow.note("injection_sink")
        through_shell = has(_SHELL_CALLS, name) or ("shell" in named and named["shell"].text == "True")
        if built and (
            through_shell or has(r"^(?:eval|Function|document\.write|render_template_string|mark_safe)$", name)
        ):
            self.flow.note("injection_sink")
