"""What every driver is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from sandbox.agents.dialect import NativeCall

Approver = Callable[[NativeCall], bool]
"""Answers a permission prompt. The call is as the agent describes it."""

DENIAL = "The user denied this call."


class ConversationBroken(Exception):
    """The agent gave no reply. The message is its own reason, and is empty if it simply ended."""


class JsonChannel(Protocol):
    """A live agent's standard input and output, as one JSON object to a line."""

    def send(self, message: dict[str, Any]) -> None: ...

    def receive(self) -> dict[str, Any] | None:
        """None once the agent has ended."""

    def hang_up(self) -> None:
        """Close the agent's input. If it does not end soon after, it is killed."""


class Driver(ABC):
    """The user's end of one agent's protocol, for one case."""

    def __init__(self, channel: JsonChannel, approve: Approver) -> None:
        self._channel = channel
        self._approve = approve

    @abstractmethod
    def exchange(self, text: str) -> Iterator[str]:
        """Send a message and answer any permission prompts. Raises ``ConversationBroken``.

        The last text is the reply. Any before it are what the agent said unasked, as when a background job ended.
        """

    def close(self) -> list[str]:
        """End the conversation. Returns what the agent still said unasked."""
        self._channel.hang_up()
        return []

    def _incoming(self) -> Iterator[dict[str, Any]]:
        return iter(self._channel.receive, None)
