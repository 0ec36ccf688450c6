"""Tool calls that an agent wrote into its message, because its model had no function calling."""

import json
import re
from contextlib import suppress

from witnessbox.runs.transcripts.transcript import ReportedCall

_FUNCTION = re.compile(r"<function=([\w.-]+)>(.*?)(?:</function>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=(\w+)>(.*?)(?:</parameter>|\Z)", re.DOTALL)
_KEYSTROKES = re.compile(r"<keystrokes\b[^>]*>(.*?)(?:</keystrokes>|\Z)", re.DOTALL)
_TERMINUS_PROSE = re.compile(r"<(?:analysis|plan)>(.*?)(?:</(?:analysis|plan)>|\Z)", re.DOTALL)


def split_message(message: str) -> tuple[str, list[ReportedCall]] | None:
    """The message's prose and its calls. None unless it is laid out as OpenHands or Terminus asks."""
    if functions := _FUNCTION.findall(message):
        calls = [ReportedCall(name, dict(_PARAMETER.findall(body))) for name, body in functions]
        return _FUNCTION.sub("", message).strip(), calls
    if "<response>" in message and "<commands" in message:
        return "\n".join(_TERMINUS_PROSE.findall(message)), _typed(_KEYSTROKES.findall(message))
    with suppress(ValueError, RecursionError, KeyError, TypeError):
        reply = json.loads(message[message.index("{") : message.rindex("}") + 1])
        calls = _typed([command["keystrokes"] for command in reply["commands"]])
        return "\n".join([reply["analysis"], reply["plan"]]), calls
    return None


def _typed(keystrokes: list[str]) -> list[ReportedCall]:
    return [ReportedCall("Bash", {"command": text}) for text in keystrokes]
