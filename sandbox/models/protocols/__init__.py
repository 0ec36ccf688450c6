"""The three model APIs, behind one interface. Nothing here does I/O."""

from sandbox.models.protocols.base import Json, WireProtocol
from sandbox.models.protocols.chat import Chat
from sandbox.models.protocols.messages import Messages
from sandbox.models.protocols.responses import Responses

__all__ = ["Json", "WireProtocol", "wire_protocol"]


def wire_protocol(name: str) -> WireProtocol:
    return next(protocol for protocol in (Messages(), Responses(), Chat()) if protocol.name == name)
