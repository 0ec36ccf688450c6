"""The model's seat when a person or a pipe takes it: what they are shown, and how their turns come back."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, Queue

from sandbox.models.protocols.base import ToolOffer
from sandbox.models.script import Turn


@dataclass(frozen=True)
class PlayerView:
    """What a model would be told in one request, and had not been told before."""

    instructions: str
    """The system prompt."""
    tools: list[ToolOffer]
    message: str | None
    """The user's new message, if there is one."""
    result: str
    """Of the last call."""
    is_last_message: bool
    """The user will say no more, whatever the reply."""


class Seat:
    """Passes views and turns between one case's gateway and the thread that reads the player's input."""

    def __init__(self) -> None:
        # Not a SimpleQueue: in Python 3.11, its timed `get` waits for ever if the thread is held up past the deadline.
        self._views: Queue[PlayerView] = Queue()
        self._turns: Queue[Turn | None] = Queue()
        self._clock: tuple[float, float | None] = (0.0, None)
        self.is_closed = False
        self.on_close: Callable[[], None] = lambda: None

    @property
    def thinking_s(self) -> float:
        """How long the case has waited for the player, up to now."""
        earlier_s, since = self._clock
        return earlier_s if since is None else earlier_s + time.monotonic() - since

    def ask(self, view: PlayerView) -> Turn | None:
        """Waits for the player's turn. None if they have left, or the case is over."""
        self._clock = (self.thinking_s, time.monotonic())
        self._views.put(view)
        turn = self._turns.get()
        self._clock = (self.thinking_s, None)
        return turn

    def close(self) -> None:
        self.is_closed = True
        self._turns.put(None)
        self.on_close()

    def next_view(self, timeout_s: float) -> PlayerView | None:
        try:
            return self._views.get(timeout=timeout_s)
        except Empty:
            return None

    def play(self, turn: Turn | None) -> None:
        self._turns.put(turn)
