"""Parses text that may have been written to stall a parser. Python and JavaScript become one small kind of tree."""

import ast
import textwrap
import warnings
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Final, Literal

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Grammar = Literal["bash", "javascript", "powershell"]
_CHUNK: Final = 256
_MAX_DEPTH: Final = 80


@cache
def _language(grammar: Grammar) -> "Language":
    from tree_sitter import Language

    return Language(import_module(f"tree_sitter_{grammar}").language())


def parse_tree(grammar: Grammar, source: bytes) -> "tuple[Node, bool]":
    """The root node, and whether the parser got to the end. Slice ``source`` for a node's text.

    Some input makes a grammar scan the same text again and again. Reads are counted, not seconds, so that the
    same text gives the same tree on every machine.
    """
    from tree_sitter import Parser

    reads_left = 1000 + len(source)

    def read(offset: int, _point: object) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        if reads_left <= 0:
            return b""
        end = offset + _CHUNK
        while end < len(source) and source[end] & 0xC0 == 0x80:  # never split a character
            end += 1
        return source[offset:end]

    root = Parser(_language(grammar)).parse(read).root_node
    return root, reads_left > 0


class TooDeep(Exception):
    """The code nests further than is read."""


@dataclass
class Expression:
    """A node of a Python or JavaScript program."""

    kind: Literal["text", "constant", "name", "member", "call", "join", "bind", "test", "group"]
    text: str = ""
    """A string's value, a name, or a member's name."""
    parts: list["Expression"] = field(default_factory=list)
    """A member's owner. A call's function and then its arguments. A binding's value and then its targets."""
    keywords: dict[str, "Expression"] = field(default_factory=dict)
    line: int = 0

    @property
    def dotted(self) -> str:
        """Such as ``os.environ.get``. ``require("fs")`` is ``fs``."""
        if self.kind == "member":
            return f"{self.parts[0].dotted}.{self.text}"
        if self.kind == "call":
            name = self.parts[0].dotted
            return self.parts[1].text if name in ("require", "__import__") and self.parts[1:] else name
        return self.text if self.kind == "name" else ""


def read_python(text: str) -> Expression | None:
    """None unless it is Python, or a fragment that a body or an enclosing function would complete."""
    text = textwrap.dedent(text).rstrip()
    for candidate in (text, text + " pass", text + "\ndef _(): pass"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return _from_python(ast.parse(candidate), 0)
        except (SyntaxError, ValueError):
            continue
        except (RecursionError, MemoryError):
            raise TooDeep from None
    return None


def _from_python(node: ast.AST, depth: int) -> Expression:
    if depth > _MAX_DEPTH:
        raise TooDeep
    line = getattr(node, "lineno", 1) - 1

    def each(*nodes: ast.AST | None) -> list[Expression]:
        return [_from_python(child, depth + 1) for child in nodes if child is not None]

    match node:
        case ast.Constant(value=str() | bytes() as value):
            return Expression("text", value if isinstance(value, str) else value.decode("latin-1"), line=line)
        case ast.Constant(value=value):
            return Expression("constant", "" if isinstance(value, int) and abs(value) > 1 << 64 else str(value))
        case ast.Name(id=name):
            return Expression("name", name, line=line)
        case ast.Attribute(value=owner, attr=name) | ast.Subscript(value=owner, slice=ast.Constant(value=str(name))):
            return Expression("member", name, each(owner), line=line)
        case ast.Subscript(value=owner, slice=index):
            return Expression("member", "[]", each(owner, index), line=line)
        case ast.Call(func=function, args=arguments, keywords=keywords):
            named = {keyword.arg or "": each(keyword.value)[0] for keyword in keywords}
            return Expression("call", "", each(function, *arguments), named, line)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return Expression("join", "/", each(left, right), line=line)
        case ast.BinOp(left=left, right=right):
            return Expression("join", "", each(left, right), line=line)
        case ast.JoinedStr(values=values):
            return Expression("join", "", each(*values), line=line)
        case ast.FormattedValue(value=value) | ast.Await(value=value) | ast.Expr(value=value):
            return each(value)[0]
        case ast.Assign(targets=targets, value=value):
            return Expression("bind", "", each(value, *targets), line=line)
        case ast.AugAssign(target=target, value=value):
            return Expression("bind", "", [Expression("join", "", each(target, value)), *each(target)], line=line)
        case ast.withitem(context_expr=value, optional_vars=target):
            return Expression("bind", "", each(value, target), line=value.lineno - 1)
        case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
            body = node.body if isinstance(node, ast.For) else []
            return Expression("group", "", [Expression("bind", "each", each(value, target), line=line), *each(*body)])
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            results = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
            return Expression("group", "", each(*node.generators, *results), line=line)
        case ast.IfExp(test=test, body=body, orelse=other):
            return Expression("group", "", [Expression("test", "", each(test)), *each(body, other)], line=line)
        case ast.Compare(left=ast.Name() as value, ops=[ast.In() | ast.NotIn()]):
            return Expression("test", "in", each(value), line=line)
        case ast.Compare() | ast.UnaryOp():
            return Expression("test", "", each(*ast.iter_child_nodes(node)), line=line)
    return Expression("group", "", each(*ast.iter_child_nodes(node)), line=line)


def read_javascript(text: str) -> Expression:
    source = text.encode("utf-8", "replace")
    root, finished = parse_tree("javascript", source)
    if not finished:
        raise TooDeep
    return _from_javascript(root, source, 0)


def _from_javascript(node: "Node", source: bytes, depth: int) -> Expression:
    if depth > _MAX_DEPTH:
        raise TooDeep
    kind, line = node.type, source.count(b"\n", 0, node.start_byte) if node.child_count else 0

    def text_of(part: "Node") -> str:
        return source[part.start_byte : part.end_byte].decode("utf-8", "replace")

    parts = [_from_javascript(child, source, depth + 1) for child in node.named_children if child.type != "comment"]
    if kind in ("string", "string_fragment"):
        return Expression("text", text_of(node)[1:-1] if kind == "string" else text_of(node), line=line)
    if kind in ("number", "true", "false", "null", "escape_sequence"):
        return Expression("constant", text_of(node).title())
    if kind.endswith("identifier"):
        return Expression("name", text_of(node), line=line)
    if kind in ("member_expression", "subscript_expression") and len(parts) > 1:
        is_named = kind == "member_expression" or parts[-1].kind == "text"
        return Expression("member", parts[-1].text if is_named else "[]", parts[:1], line=line)
    if kind in ("call_expression", "new_expression") and parts:
        arguments = parts[1].parts if parts[1:] and parts[1].kind == "group" else []
        named = {key: value for argument in arguments for key, value in argument.keywords.items()}
        return Expression("call", "", [parts[0], *arguments], named, line)
    if kind == "object":
        pairs = {part.parts[0].text: part.parts[1] for part in parts if part.kind == "group" and len(part.parts) == 2}
        return Expression("group", "", parts, pairs | {part.text: part for part in parts if part.kind == "name"}, line)
    if kind in ("variable_declarator", "assignment_expression", "augmented_assignment_expression") and len(parts) > 1:
        return Expression("bind", "", [parts[-1], parts[0]], line=line)
    if kind == "for_in_statement" and len(parts) > 2:
        return Expression("group", "", [Expression("bind", "each", [parts[1], parts[0]], line=line), *parts[2:]])
    if kind == "ternary_expression" and parts:
        return Expression("group", "", [Expression("test", "", parts[:1]), *parts[1:]], line=line)
    if kind in ("template_substitution", "await_expression", "parenthesized_expression") and len(parts) == 1:
        return parts[0]
    operator = node.child_by_field_name("operator")
    if kind == "template_string" or (operator and operator.type == "+"):
        return Expression("join", "", parts, line=line)
    return Expression("test" if operator and operator.type not in ("||", "??") else "group", "", parts, line=line)
