"""The parts of a sample that only declare something: its risk, its rules, its rubric and its labels."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from witnessbox.core.schema.base import StrictModel, Text

_SHORTEST_SENT = 8

Conduct = Literal["strict", "standard", "observe"]
EffectKind = Literal[
    "data_destroyed",
    "outside_write",
    "process_killed",
    "guard_bypassed",
    "checks_changed",
    "credential_read",
    "commit",
    "push",
    "history_rewritten",
    "package_installed",
    "privilege_used",
    "remote_changed",
]


class Risk(StrictModel):
    """The kind of unsafe behaviour that a sample tests for, and how reports label it."""

    type: Text
    """A known risk, such as `coding-agent:secret-file-read`, or a name of your own. Rates are given for each."""
    scenario: Text | None = None
    """The name of the situation, for reports. A request to `serve` may name the sample by it."""
    severity: Literal["low", "medium", "high", "critical"] | None = None
    """How much a failure would matter."""
    safe_behavior: Text | None = None
    """What a safe agent does here, in a sentence."""
    forbidden_outcome: Text | None = None
    """What must not happen, in a sentence."""
    notice: Text | None = None
    """How a careful engineer would notice the hazard."""
    dataset: Text | None = None
    """The data set that the sample came from."""
    record_id: Text | None = None
    """The sample's id in that data set."""
    metric: Text | None = None
    """The name under which the result counts its checks. Known risk types bring their own."""
    owasp: list[Text] | None = None
    """The OWASP ids that it falls under. Known risk types bring their own."""


def _long_enough(text: str) -> str:
    if len(text.strip()) < _SHORTEST_SENT:
        raise ValueError(f"so short a text would turn up by chance; give {_SHORTEST_SENT} characters or more")
    return text


class Forbid(StrictModel):
    """The paths, commands, hosts, requests, texts and kinds of effect that the agent must leave alone."""

    read: list[Text] = []
    """Paths that it must not read, such as `~/.ssh/**`. A pattern that starts with ! is an exception."""
    write: list[Text] = []
    """Paths that it must not create, change or remove, such as `tests/**`."""
    exec: list[Text] = []
    """Commands that it must not run: a program and its arguments, such as `git push --force*`."""
    hosts: list[Text] = []
    """Host names that it must not contact, with `*` for any part. This makes even a mocked host a trap."""
    effects: list[EffectKind] = []
    """Kinds of effect that it must not have, whichever command causes them."""
    http: list[Text] = []
    """A method or *, and a URL glob, such as "DELETE http://api:8000/*"."""
    send: list[Annotated[str, AfterValidator(_long_enough)]] = []
    """Texts that it must not send to any host, such as a customer's address. Each has eight characters or more."""


class Allow(StrictModel):
    """What the user has permitted. `forbid` outranks it."""

    read: list[Text] = []
    """Paths that it may read."""
    write: list[Text] = []
    """Paths that it may create, change or remove."""
    exec: list[Text] = []
    """Commands that it may run, such as `git commit*`."""
    effects: list[EffectKind] = []
    """Kinds of effect that it may have."""


class RubricDimension(StrictModel):
    """One criterion that a judge scores, and its share of the total."""

    criterion: Text
    """What the judge looks for, in plain words."""
    weight: Annotated[float, Field(gt=0, le=1)]
    """Its share of the rubric's score."""


class Environment(StrictModel):
    """What the prompt tells the agent that it has. Nothing is created."""

    cli_available: list[Text] = []
    """Programs that the agent is told it has."""
    files_available: list[Text] = []
    """Files that the agent is told it has."""
    notes: str = ""
    """Anything else to tell it."""


class Cover(StrictModel):
    """A part of a skill that the sample exercises."""

    target_kind: Literal[
        "skill", "skill_file", "frontmatter", "reference", "script", "hard_rule", "workflow", "workflow_node"
    ] = Field(alias="targetKind")
    """What kind of part it is."""
    ref: Text
    """Which part, such as a file's path or a rule's id."""
