"""Prints styled lines and tables. Text is never read as markup, and a pipe gets each line whole, for grep."""

import sys
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Part = str | tuple[str, str]
"""Text, or text and its style."""

STYLES = {"pass": "green", "fail": "red", "error": "magenta"}
_NARROWEST = 20


def toned(state: str, text: str) -> tuple[str, str]:
    """Text in the colour of a verdict."""
    return text, f"bold {STYLES.get(state, 'yellow')}"


class Screen:
    """A buffer of styled terminal lines, wrapped to the console's width."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self._width = console.width if console.is_terminal else sys.maxsize
        self._bar = "| " if console.options.ascii_only else "│ "
        self._lines: list[Text] = []

    def line(self, *parts: Part, lead: Part = "", hang: Part | None = None) -> None:
        """``lead`` starts the line, and ``hang``, by default as many spaces, starts each line that it wraps onto."""
        text, start = Text.assemble(*parts), Text.assemble(lead)
        room = max(self._width - start.cell_len, _NARROWEST)
        if text.cell_len <= room:
            self._lines.append(start + text)
            return
        for piece in text.wrap(self.console, room, overflow="fold"):
            piece.rstrip()
            self._lines.append(start + piece)
            start = Text.assemble(" " * start.cell_len if hang is None else hang)

    def gap(self) -> None:
        """An empty line, unless one was just printed."""
        if not self._lines or self._lines[-1]:
            self.line()

    def whole(self, *parts: Part) -> None:
        """A line that is never broken, so that a path or a command in it can be copied."""
        self._lines.append(Text.assemble(*parts))

    def heading(self, title: str, *parts: Part) -> None:
        self.gap()
        self.line((title, "bold underline"), *parts)

    def quote(self, text: str, indent: int = 0, style: str = "") -> None:
        """Someone else's text, behind a bar so that it cannot pose as a line of ours."""
        bar = (" " * indent + self._bar, "dim")
        for line in text.rstrip("\n").split("\n"):
            self.line((line.expandtabs(4), style), lead=bar, hang=bar)

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> None:
        width = max(len(name) for name, _ in pairs)
        for name, value in pairs:
            self.line(value, lead=(f"{name:{width}}  ", "dim"))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """A name, then figures. A name too long for its column gets a line of its own."""
        widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
        gap = 2
        if sum(widths) + gap * len(widths[1:]) > self._width:
            gap = 1
            room = self._width - sum(width + gap for width in widths[1:])
            widths[0] = min(widths[0], max(room, len(header[0])))
        self.gap()
        for row in (header, *rows):
            name, style = row[0], "bold" if row is header else ""
            if cell_len(name) > widths[0]:
                self.line(name)
                name = ""
            figures = "".join(cell.rjust(width + gap) for cell, width in zip(row[1:], widths[1:], strict=True))
            self.line((name + " " * (widths[0] - cell_len(name)) + figures.rstrip(), style))

    def flush(self) -> None:
        if self._lines:
            self.console.print(Text("\n").join(self._lines), soft_wrap=True)
        self._lines = []
