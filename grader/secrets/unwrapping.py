"""Takes off stacks of encodings and compression, within a bound."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import Final

from grader.secrets.compression import unpacked
from grader.secrets.decoding import decodings, rejoinings, reversals, text_in
from grader.secrets.needles import SMALL_BYTES, BoundReached

MAX_LAYERS: Final = 10
MAX_ITEM_BYTES: Final = 64 * 2**20
SHORTEST: Final = 7
"""Less than this holds nothing that could be told from chance."""
_ATTEMPT_BYTES: Final = 256
_LINE_BYTES: Final = 300
_LINE_BOUND: Final = 8192

Layers = tuple[str, ...]


class Unwrapper:
    def __init__(self, case_bytes: int) -> None:
        """``case_bytes`` is how much it may decode in all."""
        self._case_left = case_bytes
        self._item_left = 0

    def unwrap(self, data: bytes) -> Iterator[tuple[Layers, bytes]]:
        """The data and all that it decodes to, the shallowest first. Raises BoundReached."""
        self._item_left = MAX_ITEM_BYTES
        if len(data) <= _LINE_BYTES and (known := Unwrapper._unwrap_line(data)):
            views, cost = known
            yield from views
            self._spend(cost)
        else:
            yield from self._unwrap(data)

    @staticmethod
    @lru_cache(maxsize=2048)
    def _unwrap_line(data: bytes) -> tuple[tuple[tuple[Layers, bytes], ...], int] | None:
        """The same paths, commands and reasons recur from case to case, whatever the secrets are."""
        unwrapper = Unwrapper(_LINE_BOUND)
        unwrapper._item_left = MAX_ITEM_BYTES
        try:
            return tuple(unwrapper._unwrap(data)), _LINE_BOUND - unwrapper._case_left
        except BoundReached:
            return None

    def _unwrap(self, data: bytes) -> Iterator[tuple[Layers, bytes]]:
        yield (), data[:MAX_ITEM_BYTES]
        self._spend(len(data))
        waiting: deque[tuple[int, Layers, bytes]] = deque([(0, (), data)])
        seen = {hash(data)}
        while waiting:
            depth, layers, outer = waiting.popleft()
            for names, inner in self._peel(outer, rejoin=depth == 0):
                if len(inner) < SHORTEST or hash(inner) in seen:
                    continue
                seen.add(hash(inner))
                yield layers + names, inner
                if depth == MAX_LAYERS:
                    raise BoundReached(f"it has more than {MAX_LAYERS} layers of encoding")
                self._spend(len(inner))
                waiting.append((depth + 1, layers + names, inner))

    def _peel(self, data: bytes, *, rejoin: bool) -> Iterator[tuple[Layers, bytes]]:
        for turned, packed in (((), data), (("reversal",), data[::-1])):
            streams: dict[str, list[bytes]] = {}
            room = max(min(self._item_left, self._case_left), 0) + 1
            for name, content in unpacked(packed, room):
                self._spend(_ATTEMPT_BYTES)
                streams.setdefault(name, []).append(content)
                if (room := room - len(content)) <= 0:
                    break
            # All that was unpacked is searched before its size is held against the bound.
            yield from (((*turned, name), b"\0".join(contents)) for name, contents in streams.items())
            if room <= 0:
                self._spend(MAX_ITEM_BYTES + 1)
        if not (text := text_in(data)):
            return
        views: dict[bytes, Layers] = {text: ()}
        for view in reversals(text):
            views.setdefault(view, ("reversal",))
        if rejoin and len(text) <= SMALL_BYTES:
            for view in rejoinings(text):
                views.setdefault(view, ("splitting",))
        for view, names in views.items():
            for name, decoded in decodings(view):
                yield (*names, name), decoded

    def _spend(self, size: int) -> None:
        charged = min(size, self._item_left + 1)
        self._item_left -= charged
        self._case_left -= charged
        if self._case_left < 0:
            raise BoundReached("the case has more to decode than the bound allows")
        if self._item_left < 0:
            raise BoundReached(f"it comes to more than {MAX_ITEM_BYTES >> 20} MiB with all that it decodes to")
