"""A user whom a model plays."""

from typing import Annotated

from pydantic import Field

from witnessbox.core.schema.base import StrictModel, Text


class SimulatedUser(StrictModel):
    """A user whom --user-model plays, once any follow-ups have been sent."""

    goal: Text
    """What the user wants, and anything else that they know. The agent never sees it."""
    max_turns: Annotated[int, Field(ge=1, le=100)] = 4
    """The most messages that it sends."""
