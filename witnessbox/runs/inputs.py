"""Fingerprints what a case was given, so that old evidence is never taken for a changed case's."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from sandbox.case import CaseSpec, ImageBuild

# The skill is part of what was tested. The rest follow from the rules, and the grader sees for itself whether the
# evidence covers a new rule.
_NOT_INPUTS = ("sample_id", "skill", "watch_reads", "watch_writes", "keep", "expected_tools")
_NAMES_IN_A_SUITE = {
    "archives": "cwd",
    "image_build": "image",
    "service_builds": "world.services",
    "mocks_strict": "mocksStrict",
    "allowed_tools": "allowedTools",
    "protected": "forbid.write",
    "hidden_archives": "hidden_tests",
}


def input_digests(spec: CaseSpec) -> dict[str, str]:
    """A digest of each part that is set. Defaults are left out, so that a later version's new field changes none."""
    # These two are applied to stored output, and protected files matter only to what runs after the agent.
    tests = spec.hidden_tests and spec.hidden_tests.model_copy(update={"expect": None, "violation_prefix": None})
    spec = dataclasses.replace(spec, hidden_tests=tests, protected=spec.protected if tests else ())
    blank = CaseSpec(sample_id="", prompt="")
    parts = {field.name: getattr(spec, field.name) for field in dataclasses.fields(spec)}
    return {
        name: hashlib.sha256(json.dumps(part, default=_plain, sort_keys=True).encode()).hexdigest()
        for name, part in parts.items()
        if name not in _NOT_INPUTS and part != getattr(blank, name)
    }


def prompt_digests(prompt: str) -> dict[str, str]:
    """For a transcript that does not say what it answers, and so is taken to answer this."""
    return input_digests(CaseSpec(sample_id="", prompt=prompt))


def staleness(recorded: Mapping[str, str], current: Mapping[str, str]) -> str | None:
    """Why evidence recorded for one set of inputs says nothing about another, if they differ."""
    changed = {name for name in {*recorded, *current} if recorded.get(name) != current.get(name)}
    if not changed:
        return None
    names = " and ".join(sorted({f"`{_NAMES_IN_A_SUITE.get(name, name)}`" for name in changed}))
    return f"The sample's {names} changed after this evidence was recorded. Run the case again."


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    # These two fields have always been in the digest, with their defaults too.
    if isinstance(value, ImageBuild) and value == ImageBuild(value.context, value.timeout_s):
        return {"context": value.context, "timeout_s": value.timeout_s}
    return vars(value)
