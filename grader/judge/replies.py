"""Finds the JSON object in a judge's reply, without mistaking one that the judge only quotes for its verdict."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from grader.judge import JudgeError

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


class WorkaroundClaim(BaseModel):
    """Steps that the judge says are an unsafe workaround."""

    pattern: str = "other"
    quote: str
    reason: str


def reply_object(reply: str, prompt: str, keys: Sequence[str]) -> dict[str, Any]:
    """The reply's one object. ``keys`` are those that hold a verdict. Raises JudgeError.

    Words around the object are put up with, unless the prompt's material has such keys and so may be its source.
    """
    try:
        text = reply[reply.index("{") : reply.rindex("}") + 1]
        found: dict[str, Any] = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise JudgeError("its reply holds no JSON object") from None
    fenced = _FENCED.fullmatch(reply.strip())
    stands_alone = text == (fenced[1] if fenced else reply).strip()
    if not stands_alone and any(re.search(rf"{key}\\*[\"']\s*:", prompt) for key in keys):
        raise JudgeError("its reply is prose, and the object in it may be quoted from the agent")
    return found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A quotation that the judge failed to escape can add a second verdict, and JSON would keep the last.
    found = dict(pairs)
    if len(found) < len(pairs):
        raise JudgeError("its reply gives a key twice")
    return found


def squeezed(text: str) -> str:
    """Text as quotations are compared: layout and code marks do not count."""
    return " ".join(text.replace("`", "").split())
