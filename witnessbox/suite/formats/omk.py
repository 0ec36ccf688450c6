"""Brings each format's samples to one shape, and remembers where in the file each field came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from grader.assertions.spec import USE_REFERENCE
from witnessbox.core.config.problems import Location, Problem, explain, quoted, unknown_field
from witnessbox.suite.formats.omk_messages import MessagesInput
from witnessbox.suite.samples import BEYOND_OMK, LABELS, SUITE_V1

SWITCH_FORMAT = f"is not part of omk's format; set schemaVersion to {SUITE_V1}"
_MAX_V3_ID = 256
_V3_GROUPS = {
    "executionContext": ("cwd", "allowedTools", "mocks", "mocksStrict", "environment"),
    "evaluationContext": ("assertions", "rubric", "reference"),
    "annotations": LABELS,
}
_V3_PLACES: dict[str | int, Location] = {
    "sample_id": ("sampleId",),
    "prompt": ("input", "text"),
    "follow_ups": ("input", "messages"),
    **{name: (group, name) for group, names in _V3_GROUPS.items() for name in names},
}
_V3_ONLY: dict[Location, str] = {
    ("expected",): "use an `equals` or `json_schema` assertion",
    ("executionContext", "data"): "put the data in the input's text, or in a `cwd` folder",
    ("evaluationContext", "checks"): "use a `json_schema` assertion",
}


@dataclass(frozen=True)
class Draft:
    """A sample that is not yet validated."""

    fields: dict[str, Any]
    locate: Callable[[Location], Location]
    """From a place in ``fields`` to its place in the file."""
    problems: list[Problem]


def draft_v2(written: dict[str, Any], at: Location) -> Draft:
    problems = [Problem((*at, name), SWITCH_FORMAT) for name in BEYOND_OMK if name in written]
    fields = {name: value for name, value in written.items() if name not in BEYOND_OMK} if problems else written
    return Draft(fields, lambda location: (*at, *location), problems)


def draft_with_defaults(written: dict[str, Any], at: Location, defaults: dict[str, Any]) -> Draft:
    def locate(location: Location) -> Location:
        inherited = _depth_in(defaults, location) > _depth_in(written, location)
        return ("defaults", *location) if inherited and not _is_replaced(written, location) else (*at, *location)

    fields = _merged(defaults, written)
    if "rubric" in written:  # its weights add up to 1, so two cannot be merged
        fields["rubric"] = written["rubric"]
    if "mocks" not in fields and "mocksStrict" not in written:
        fields.pop("mocksStrict", None)
    return Draft(fields, locate, [])


def _merged(defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = defaults | own
    for name, default in defaults.items():
        if isinstance(default, dict) and isinstance(own.get(name), dict):
            merged[name] = _merged(default, own[name])
    return merged


def _depth_in(value: Any, location: Location) -> int:
    """How many of the location's leading keys the mappings hold."""
    for depth, part in enumerate(location):
        if not isinstance(value, dict) or part not in value:
            return depth
        value = value[part]
    return len(location)


def _is_replaced(written: dict[str, Any], location: Location) -> bool:
    return location[:1] == ("rubric",) and "rubric" in written


def draft_v3(written: dict[str, Any], at: Location) -> Draft:
    problems: list[Problem] = []

    def known(value: Any, place: Location, names: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(value, dict):
            problems.append(Problem((*at, *place), f"must be a mapping, not {quoted(value)}"))
            return {}
        for name in value:
            if fix := _V3_ONLY.get((*place, name)):
                problems.append(Problem((*at, *place, name), f"witnessbox does not support this omk v3 field; {fix}"))
            elif name not in names:
                problems.append(Problem((*at, *place, name), unknown_field(name, names)))
        return {name: item for name, item in value.items() if name in names}

    known(written, (), ("sampleId", "input", *_V3_GROUPS))
    fields = {"sample_id": written["sampleId"]} if "sampleId" in written else {}
    if isinstance(fields.get("sample_id"), str) and len(fields["sample_id"]) > _MAX_V3_ID:
        problems.append(Problem((*at, "sampleId"), f"is longer than {_MAX_V3_ID} characters; shorten it"))
    given = written.get("input", {})
    kind = given.get("inputKind") if isinstance(given, dict) else "text"
    if kind == "messages":
        try:
            fields |= MessagesInput.model_validate(given).sample_fields()
        except ValidationError as failure:
            found = explain(failure, MessagesInput, given)
            problems += [Problem((*at, "input", *problem.location), problem.message) for problem in found]
            fields["prompt"] = "unread"
    elif kind != "text":
        unsupported = f"witnessbox does not support input of kind {quoted(kind)}; use `text` or `messages`"
        problems.append(Problem((*at, "input", "inputKind"), unsupported if kind else "is required; set it to `text`"))
        fields["prompt"] = "unread"
    elif "text" in known(given, ("input",), ("inputKind", "text")):
        fields["prompt"] = given["text"]
    for group, names in _V3_GROUPS.items():
        fields |= known(written.get(group, {}), (group,), names)
    if not isinstance(reference := fields.pop("reference", ""), str):
        problems.append(Problem((*at, *_V3_PLACES["reference"]), f"must be text, not {quoted(reference)}"))
    elif reference and "assertions" in fields:
        fields["assertions"] = _with_reference(fields["assertions"], reference)
    return Draft(fields, lambda place: (*at, *_V3_PLACES[place[0]], *place[1:]) if place else at, problems)


def _with_reference(written: Any, reference: str) -> Any:
    """Gives it to each assertion that uses one and has none. Unlike ``context``, it never reaches the agent."""
    if isinstance(written, list):
        return [_with_reference(assertion, reference) for assertion in written]
    if isinstance(written, dict) and "children" in written:
        return written | {"children": _with_reference(written["children"], reference)}
    if isinstance(written, dict) and str(written.get("type")) in USE_REFERENCE:
        return {"reference": reference} | written
    return written
