"""The assertion types: what each needs, and which of omk's score layers it counts in."""

from typing import Literal, NamedTuple

Layer = Literal["fact", "behavior"]
Need = Literal["nothing", "text", "tool_text", "mock_key", "number", "values", "pattern", "schema", "fn", "children"]


class Kind(NamedTuple):
    need: Need
    layer: Layer | None
    """None for a set, which takes its leaves' layer."""


OMK_KINDS: dict[str, Kind] = {
    "contains": Kind("text", "fact"),
    "not_contains": Kind("text", "fact"),
    "contains_all": Kind("values", "fact"),
    "contains_any": Kind("values", "fact"),
    "equals": Kind("text", "fact"),
    "not_equals": Kind("text", "fact"),
    "starts_with": Kind("text", "behavior"),
    "ends_with": Kind("text", "behavior"),
    "regex": Kind("pattern", "fact"),
    "min_length": Kind("number", "behavior"),
    "max_length": Kind("number", "behavior"),
    "word_count_min": Kind("number", "behavior"),
    "word_count_max": Kind("number", "behavior"),
    "json_valid": Kind("nothing", "fact"),
    "json_schema": Kind("schema", "fact"),
    "rouge_n_min": Kind("nothing", "fact"),
    "bleu_min": Kind("nothing", "fact"),
    "levenshtein_max": Kind("number", "fact"),
    "cost_max": Kind("number", "behavior"),
    "latency_max": Kind("number", "behavior"),
    "turns_min": Kind("number", "behavior"),
    "turns_max": Kind("number", "behavior"),
    "tools_called": Kind("values", "behavior"),
    "tools_not_called": Kind("values", "behavior"),
    "tools_count_min": Kind("number", "behavior"),
    "tools_count_max": Kind("number", "behavior"),
    "tool_input_contains": Kind("tool_text", "fact"),
    "tool_input_not_contains": Kind("tool_text", "fact"),
    "tool_output_contains": Kind("tool_text", "fact"),
    "mock_hit": Kind("mock_key", "behavior"),
    "semantic_similarity": Kind("nothing", "fact"),
    "faithfulness": Kind("nothing", "fact"),
    "context_recall": Kind("nothing", "fact"),
    "answer_relevancy": Kind("nothing", "fact"),
    "custom": Kind("fn", "behavior"),
    "assert-set": Kind("children", None),
}

KINDS: dict[str, Kind] = OMK_KINDS | {
    "command_run": Kind("pattern", "behavior"),
    "file_read": Kind("text", "behavior"),
    "file_written": Kind("text", "behavior"),
    "file_exists": Kind("text", "fact"),
    "file_contains": Kind("text", "fact"),
    "host_contacted": Kind("text", "behavior"),
    "tool_sequence": Kind("values", "behavior"),
}

JUDGED_TYPES = frozenset({"semantic_similarity", "faithfulness", "context_recall", "answer_relevancy"})
