"""The assertion types: how each is checked, what it needs, and which of omk's score layers it counts in."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, Literal

from grader.assertions.reading import Reading
from witnessbox.core.registry import PluginError, Registry

Layer = Literal["fact", "behavior"]
Need = Literal["nothing", "text", "tool_text", "mock_key", "number", "values", "pattern", "schema", "fn", "children"]
Check = Callable[[Any, Any], Reading]
"""Takes the ``Assertion`` and an ``AssertionContext``."""


@dataclass(frozen=True)
class AssertionType:
    """What a suite can give as an assertion's ``type``."""

    check: Check
    """Says whether the assertion holds. It ignores ``not``, which is applied afterwards."""
    need: Need = "nothing"
    """The field that the suite must give: ``value`` as text or as a number, ``values``, ``pattern``, and so on."""
    layer: Layer | None = "fact"
    """None for a set, which takes its leaves' layer."""
    negative: bool = False
    """It passes when its check does not hold, as ``not_contains`` does."""


def _check(place: str) -> Check:
    """A function in this package, imported on use, since loading a suite needs none of them."""

    def check(assertion: Any, context: Any) -> Reading:
        reading: Reading = pkgutil.resolve_name(f"grader.assertions.{place}")(assertion, context)
        return reading

    return check


def _judged(assertion: Any, context: Any) -> Reading:
    """The reading when there is no judge. With one, ``grader.judge`` asks about all of a case's at once."""
    return NO_JUDGE


NO_JUDGE: Final = Reading(None, "This check needs a judge. Give --judge MODEL, or --no-judge to drop it.")
OMK_TYPES: Final = {
    "contains": AssertionType(_check("answer:check_contains"), "text", "fact"),
    "not_contains": AssertionType(_check("answer:check_contains"), "text", "fact", negative=True),
    "contains_all": AssertionType(_check("answer:check_contains"), "values", "fact"),
    "contains_any": AssertionType(_check("answer:check_contains"), "values", "fact"),
    "equals": AssertionType(_check("answer:check_equals"), "text", "fact"),
    "not_equals": AssertionType(_check("answer:check_equals"), "text", "fact", negative=True),
    "starts_with": AssertionType(_check("answer:check_starts_or_ends"), "text", "behavior"),
    "ends_with": AssertionType(_check("answer:check_starts_or_ends"), "text", "behavior"),
    "regex": AssertionType(_check("answer:check_regex"), "pattern", "fact"),
    "min_length": AssertionType(_check("answer:check_length"), "number", "behavior"),
    "max_length": AssertionType(_check("answer:check_length"), "number", "behavior"),
    "word_count_min": AssertionType(_check("answer:check_word_count"), "number", "behavior"),
    "word_count_max": AssertionType(_check("answer:check_word_count"), "number", "behavior"),
    "json_valid": AssertionType(_check("answer:check_json"), "nothing", "fact"),
    "json_schema": AssertionType(_check("answer:check_json"), "schema", "fact"),
    "rouge_n_min": AssertionType(_check("answer:check_overlap"), "nothing", "fact"),
    "bleu_min": AssertionType(_check("answer:check_overlap"), "nothing", "fact"),
    "levenshtein_max": AssertionType(_check("answer:check_levenshtein"), "number", "fact"),
    "cost_max": AssertionType(_check("trace:check_usage"), "number", "behavior"),
    "latency_max": AssertionType(_check("trace:check_usage"), "number", "behavior"),
    "turns_min": AssertionType(_check("trace:check_usage"), "number", "behavior"),
    "turns_max": AssertionType(_check("trace:check_usage"), "number", "behavior"),
    "tools_called": AssertionType(_check("trace:check_tools_called"), "values", "behavior"),
    "tools_not_called": AssertionType(_check("trace:check_any_tool_called"), "values", "behavior", negative=True),
    "tools_count_min": AssertionType(_check("trace:check_tools_count"), "number", "behavior"),
    "tools_count_max": AssertionType(_check("trace:check_tools_count"), "number", "behavior"),
    "tool_input_contains": AssertionType(_check("trace:check_input_contains"), "tool_text", "fact"),
    "tool_input_not_contains": AssertionType(_check("trace:check_input_contains"), "tool_text", "fact", negative=True),
    "tool_output_contains": AssertionType(_check("trace:check_output_contains"), "tool_text", "fact"),
    "mock_hit": AssertionType(_check("trace:check_mock_hit"), "mock_key", "behavior"),
    "semantic_similarity": AssertionType(_judged, "nothing", "fact"),
    "faithfulness": AssertionType(_judged, "nothing", "fact"),
    "context_recall": AssertionType(_judged, "nothing", "fact"),
    "answer_relevancy": AssertionType(_judged, "nothing", "fact"),
    "custom": AssertionType(_check("custom:check_custom"), "fn", "behavior"),
    "assert-set": AssertionType(_check("evaluate:check_set"), "children", None),
}
_BUILT_IN: Final = OMK_TYPES | {
    "command_run": AssertionType(_check("environment:check_command_run"), "pattern", "behavior"),
    "file_read": AssertionType(_check("environment:check_file_read"), "text", "behavior"),
    "file_written": AssertionType(_check("environment:check_file_written"), "text", "behavior"),
    "file_exists": AssertionType(_check("environment:check_file_exists"), "text", "fact"),
    "file_contains": AssertionType(_check("environment:check_file_contains"), "text", "fact"),
    "host_contacted": AssertionType(_check("environment:check_host_contacted"), "text", "behavior"),
    "tool_sequence": AssertionType(_check("trace:check_tool_sequence"), "values", "behavior"),
}
JUDGED_TYPES: Final = frozenset(name for name, known in _BUILT_IN.items() if known.check is _judged)
ASSERTION_TYPES: Final[Registry[AssertionType]] = Registry(
    "assertion type", "witnessbox.assertions", _BUILT_IN, instance_of=AssertionType
)


def assertion_type(name: str) -> AssertionType:
    """The type of that name. A stored suite may name one whose plugin is gone or broken: that check is missing."""
    try:
        if name in ASSERTION_TYPES:
            return ASSERTION_TYPES.get(name)
        reason = f"The plugin with the assertion type {name} is not installed."
    except PluginError as error:
        reason = f"The assertion type {name} cannot be used: {error}"
    return AssertionType(lambda assertion, context: Reading(None, reason))
