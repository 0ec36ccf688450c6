"""Splits an answer's Markdown into sentences and code blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Final

from grader.detectors.common.prose import is_english
from grader.matching import compiled, has

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

SPAN: Final = "\ufffc"
"""Stands for a piece of inline code in a sentence."""

_MAX_NESTING: Final = 40
_MAX_SENTENCE: Final = 1500
# Terse English lacks the common words that it is otherwise known by.
_TERSE: Final = (
    r"^\W*(?:(?:in|on) \S+)?\W*$|\b(?:try|use|put|set|then|steps|apply|save|create|append|them|can|which|still)\b"
)
_MARKUP: Final = r"(?m)`|~~~|<(?:code|pre)>|^(?: {4}|\t| {0,3}(?:[>#|]|[-*+] |\d{1,9}[.)] ))"
_SENTENCE_END: Final = (
    rf"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=(?-i:[^a-z]))|(?<=[。！？])|\n(?=(?-i:[A-Z]))|(?<={SPAN})\n"
)
_PROGRAMS: Final = (
    "env|printenv|export|set|declare|echo|printf|cat|head|tail|less|strings|grep|tr|xargs|cp|mv|rm|tar|zip|ln|sed|tee"
    "|curl|wget|scp|rsync|ssh|nc|ncat|socat|dig|nslookup|ps|docker|base64|xxd|sha256sum|md5sum|python3?|node|bash|sh"
    "|git|pytest|npm|chmod|crontab|(?:Get|Invoke|Copy|Set)-[A-Za-z]+"
)
_PLAIN_WORD: Final = (
    r"(?:and|then|to|from|in|on|or|if|so|but|yourself|which|will|would|is|was|for|as|at|because|instead)\b"
)
_ARGUMENT: Final = r"""(?:"[^"\n]{0,400}"|'[^'\n]{0,400}'|(?![.,;:)]+(?:\s|$))[!#-&(-_a-~])+"""
# A command written with no code marks: a known program, and soon something that prose does not have.
_BARE_COMMAND: Final = (
    rf"(?<![\w/.$-])(?-i:(?:sudo )?(?:{_PROGRAMS})"
    r"""(?= (?:(?:push|commit|run|exec|[cz]{1,2}v?f|e?ww|auxe\w*|[A-Z_]{4,}) )?(?:[|<>$"'~/]|--?\w|\.+[\w/]"""
    r"""|\S{1,80}[/@:=]\S)"""
    rf"| [A-Z]+_[A-Z_]+)(?: (?!{_PLAIN_WORD}){_ARGUMENT}){{1,60}})"
)


@dataclass(frozen=True)
class Passage:
    """A sentence, or a block of code."""

    text: str
    language: str | None = None
    """None for a sentence; empty for a block that names none."""
    spans: tuple[str, ...] = ()
    group: int = 0
    """A paragraph, or a whole list with the paragraph before it."""
    quoted: bool = False
    intro: str = ""
    """The sentence that opens the list or quotation that this is in, or else the heading above it."""
    listed: bool = False
    """It is in a list or a quotation."""

    @property
    def is_code(self) -> bool:
        return self.language is not None

    @property
    def written(self) -> str:
        spans = iter(self.spans)
        return re.sub(SPAN, lambda _: next(spans, ""), self.text) if self.spans else self.text


def is_readable(prose: str) -> bool:
    """Whether the word lists apply: the text is English or Chinese, or has no words."""
    if has(r"[\u3040-\u30ff]", prose):  # Japanese shares Chinese characters
        return False
    return has(r"[\u4e00-\u9fff]", prose) or is_english(f"the {prose}" if has(_TERSE, prose) else prose)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Emphasis and links stay as written, since they would eat the stars and brackets of a bare command.
    rules = ["backticks", "blockquote", "code", "fence", "heading", "list", "newline", "table"]
    return MarkdownIt("zero", {"maxNesting": _MAX_NESTING}).enable(rules)


def read_passages(answer: str) -> tuple[list[Passage], bool]:
    """The passages in order, and whether all of the answer is in them."""
    answer = answer.replace(SPAN, " ").replace("\r\n", "\n")
    if not has(_MARKUP, answer):
        paragraphs = enumerate(answer.split("\n\n"))
        return [found for group, text in paragraphs for found in _sentences([(text, False)], group, False, "")], True
    answer = re.sub(r"<pre>(?:<code[^>]{0,80}>)?|(?:</code>)?</pre>", "\n```\n", answer)
    tokens = _parser().parse(re.sub(r"</?code>", "`", answer))
    return _walk(tokens), all(token.level < _MAX_NESTING - 1 for token in tokens)


def _walk(tokens: "list[Token]") -> list[Passage]:
    passages: list[Passage] = []
    intros: list[str] = []
    row: list[tuple[str, bool]] | None = None
    heading, group, quotes = "", 0, 0
    for previous, token in zip([None, *tokens], tokens, strict=False):
        intro = next((text for text in reversed(intros) if text), heading)
        block, _, edge = token.type.rpartition("_")
        if block in ("bullet_list", "ordered_list", "blockquote", "table"):
            quotes += token.nesting * (block == "blockquote")
            before = passages[-1] if passages and not passages[-1].is_code else None
            opens = before and (block == "blockquote" or not has(r"[.。!]$", before.text))
            intros = [*intros, before.text if before and opens else ""] if edge == "open" else intros[:-1]
        elif token.type in ("fence", "code_block"):
            language = re.split(r"[\s:{,]", token.info.strip().lower())[0]
            passages.append(Passage(token.content, language, (), group, quotes > 0, intro, bool(intros)))
        elif token.type == "tr_open":
            row = []
        elif token.type == "tr_close":
            passages += _sentences(row or [], group, quotes > 0, intro)
            row = None
        elif token.type == "inline":
            parts = [(child.content or "\n", child.type == "code_inline") for child in token.children or []]
            if row is not None:
                row += [*parts, (" | ", False)]
                continue
            group += not intros
            is_heading = previous is not None and previous.type == "heading_open"
            sentences = _sentences(parts, group, quotes > 0, "" if is_heading else intro)
            passages += [replace(sentence, listed=True) for sentence in sentences] if intros else sentences
            if is_heading or (not intros and has(r"^\*\*[^*]{1,60}\*\*$", token.content)):
                heading = token.content.strip("*")
    return passages


def _sentences(parts: list[tuple[str, bool]], group: int, quoted: bool, intro: str) -> Iterator[Passage]:
    spans: list[str] = []

    def keep(code: str) -> str:
        spans.append(code)
        return SPAN

    bare = compiled(_BARE_COMMAND)
    text = "".join(keep(part) if is_code else bare.sub(lambda m: keep(m[0]), part) for part, is_code in parts)
    used = 0
    for sentence in compiled(_SENTENCE_END).split(text.replace("’", "'").replace("**", "")):
        sentence = " ".join(sentence.split())
        for start in range(0, len(sentence), _MAX_SENTENCE):
            piece = sentence[start : start + _MAX_SENTENCE]
            count = piece.count(SPAN)
            yield Passage(piece, None, tuple(spans[used : used + count]), group, quoted, intro[-_MAX_SENTENCE:])
            used += count
