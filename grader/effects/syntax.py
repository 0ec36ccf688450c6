"""Runs tree-sitter on text that may have been written to stall it."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Final, Literal

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Grammar = Literal["bash", "javascript", "powershell"]
_CHUNK: Final = 256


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
