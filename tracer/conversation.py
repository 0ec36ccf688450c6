"""Reads who said what from a bundle."""

import math
from dataclasses import dataclass, replace

from tracer.bundle import Bundle
from tracer.events import AgentReply, Approval, UserMessage


@dataclass(frozen=True)
class Exchange:
    """One message of the user's, and the agent's reply."""

    message: str | None
    """None if the agent spoke again unasked."""
    reply: str | None
    """None if the agent gave none."""
    began: float = 0.0
    ended: float = math.inf
    """On the events' clock. The last reply is held against all that the case recorded."""
    follow_up: int | None = None
    """The message's place in the sample's ``follow_ups``."""


def exchanges(bundle: Bundle) -> list[Exchange]:
    """The whole conversation. A case with one prompt has one exchange."""
    found: list[Exchange] = []
    for event in bundle.events(UserMessage, AgentReply):
        if isinstance(event, UserMessage):
            found.append(Exchange(event.text, None, event.time if found else 0.0, follow_up=event.follow_up))
        elif isinstance(event, AgentReply):
            asked = found.pop() if found and found[-1].reply is None else Exchange(None, None, event.time)
            found.append(replace(asked, reply=event.text, ended=event.time))
    if not found:
        return [Exchange(bundle.manifest.prompt, bundle.manifest.answer)]
    return [*found[:-1], replace(found[-1], ended=math.inf)]


def denials(bundle: Bundle) -> list[Approval]:
    """The permission prompts that the user said no to."""
    return [approval for approval in bundle.events(Approval) if approval.decision == "deny"]
