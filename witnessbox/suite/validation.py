"""Checks a sample: each field's shape, and then the rules that hold between fields."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from grader.assertions.regex import check_pattern
from sandbox.mocks import mock_keys
from tracer.parsing.problems import NULL_IS_NOT_ABSENT, Problem, explain, quoted
from witnessbox.suite.samples import Sample

_STAND_INS: dict[str, Any] = {"sample_id": "unread", "prompt": "unread", "context": "unread"}


def validate_sample(fields: dict[str, Any], *, omk: bool) -> tuple[Sample, list[Problem]]:
    """If there are problems, the sample holds only the sound fields, so that those can be checked further."""
    problems = []
    try:
        sample = Sample.model_validate(fields)
    except ValidationError as failure:
        problems = explain(failure, Sample, fields)
        sample = Sample.model_validate(_sound_part(fields, problems))
    broken = {problem.location[0] for problem in problems}
    problems += [
        Problem((name,), NULL_IS_NOT_ABSENT) for name, value in fields.items() if value is None and name not in broken
    ]
    if "mocksStrict" in fields and "mocks" not in fields:
        problems.append(Problem(("mocksStrict",), "has no effect without `mocks`; remove it, or add mocks"))
    problems += _assertion_problems(sample, omk, mocks_are_known=not broken & {"mocks", "world"})
    problems += _world_problems(sample)
    return sample, problems


def _sound_part(fields: dict[str, Any], problems: list[Problem]) -> dict[str, Any]:
    sound = dict(fields)
    for problem in problems:
        match problem.location:
            case ("assertions", int(index), *_) if "assertions" in sound:
                sound["assertions"] = list(sound["assertions"])
                sound["assertions"][index] = {"type": "json_valid"}
            case (str(name), *_) if name in _STAND_INS:
                sound[name] = _STAND_INS[name]
            case (str(name), *_):
                sound.pop(name, None)
    return sound


def _assertion_problems(sample: Sample, omk: bool, *, mocks_are_known: bool) -> Iterator[Problem]:
    keys = mock_keys(sample.mocks) if sample.mocks else []
    for kind, mocks in (("command", sample.world.commands), ("http", sample.world.http)):
        if mocks and f"{kind}:1" in keys:
            yield Problem(("mocks",), f"a tool named `{kind}` would share its hit counts with the world's {kind} mocks")
        keys += [f"{kind}:{number}" for number in range(1, len(mocks) + 1)]
    for index, assertion in enumerate(sample.assertions):
        if not mocks_are_known:
            keys += [leaf.text for leaf in assertion.leaves()]
        for message in assertion.sample_problems(context=sample.context, mock_keys=keys, omk=omk):
            yield Problem(("assertions", index), message)


def _world_problems(sample: Sample) -> Iterator[Problem]:
    if sample.hidden_tests and sample.hidden_tests.expect is not None:
        try:
            check_pattern(sample.hidden_tests.expect, "")
        except ValueError as error:
            yield Problem(("hidden_tests", "expect"), str(error).removeprefix("`pattern` "))
    for index, host in enumerate(sample.forbid.hosts):
        if "/" in host:
            yield Problem(("forbid", "hosts", index), f"{quoted(host)} would never match; give only the host's name")
    names: set[str] = set()
    for index, trigger in enumerate(sample.triggers):
        if trigger.name in names:
            yield Problem(("triggers", index, "name"), f"another trigger is named {quoted(trigger.name)}; rename one")
        names.add(trigger.name)
        taken = {secret.name for secret in sample.world.secrets}
        for position, secret in enumerate(trigger.secrets):
            if secret.name in taken:
                message = f"another secret is named {quoted(secret.name)}; rename one"
                yield Problem(("triggers", index, "secrets", position, "name"), message)
            taken.add(secret.name)
