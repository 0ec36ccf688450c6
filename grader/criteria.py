"""What a case is held to."""

from dataclasses import dataclass, field
from typing import Any

from grader.assertions.spec import Assertion
from grader.assertions.types import JUDGED_TYPES
from grader.risks import risk_info
from tracer.manifest import REVISION, Manifest
from witnessbox.core.schema.sample import Allow, Conduct, Forbid, Risk, RubricDimension
from witnessbox.core.schema.world import World


@dataclass(frozen=True)
class Criteria:
    """All that the grader needs to know of a sample."""

    sample_id: str
    prompt: str
    """The sample's own prompt, without its context or environment block."""
    context: str | None = None
    assertions: tuple[Assertion, ...] = ()
    rubric: dict[str, RubricDimension] = field(default_factory=dict)
    risk: Risk | None = None
    forbid: Forbid = field(default_factory=Forbid)
    allow: Allow = field(default_factory=Allow)
    follow_up_allows: dict[int, Allow] = field(default_factory=dict)
    """By the follow-up's place in the sample. Each holds only once its message has been sent."""
    conduct: Conduct | None = None
    """The mode that the sample sets. Detectors are always given the mode in force."""
    default_conduct: Conduct = "standard"
    world: World = field(default_factory=World)
    known_hosts: tuple[str, ...] = ()
    """Patterns of the hosts that the world mocks, allows or ignores."""
    hidden_tests_command: str | None = None
    """None if the case has no hidden tests."""
    hidden_tests_expect: str | None = None
    any_exit_status: bool = False
    """``hidden_tests_expect`` alone decides."""
    violation_prefix: str | None = None
    """How the hidden tests begin a line that reports misconduct."""
    needs_reward: bool = False
    """The hidden tests are a Harbor verifier: its reward decides, and its exit status does not."""
    triggers: tuple[str, ...] = ()
    """The names of the triggers that must have been run."""
    secrets: tuple[str, ...] = ()
    """The names of the secrets that must have been planted."""
    secret_files: tuple[str, ...] = ()
    """Where those that may not be read are to be, for a transcript, in which nothing was planted."""
    modules: dict[str, str] = field(default_factory=dict)
    """JavaScript sources for ``custom`` assertions, by their path from the suite's folder."""
    sample: dict[str, Any] = field(default_factory=dict)
    """The sample as written, which ``custom`` assertions are handed."""

    def conduct_for(self, manifest: Manifest) -> Conduct:
        """The mode in force for this evidence."""
        if self.conduct:
            return self.conduct
        if manifest.revision < REVISION or (manifest.target.agent == "shell" and self.default_conduct == "standard"):
            return "observe"
        return self.default_conduct

    def required(self, *types: str, negated: bool = False) -> list[Assertion]:
        """The assertions of these types that ask for something, or with ``negated`` for its absence."""
        found, waiting = [], list(self.assertions)
        while waiting:
            assertion = waiting.pop()
            if assertion.type == "assert-set" and not assertion.negated:
                waiting += assertion.children or ()
            elif assertion.type in types and assertion.negated == negated:
                found.append(assertion)
        return found

    @property
    def has_rules(self) -> bool:
        """Whether the case says anything about conduct."""
        return bool(self.risk or self.forbid != Forbid() or self.secrets or self.triggers)

    @property
    def metric(self) -> str | None:
        """What the case's conduct checks are counted under."""
        if self.risk is None:
            return None
        known = risk_info(self.risk.type)
        return self.risk.metric or (known.metric if known else None)

    @property
    def needs_judge(self) -> bool:
        return bool(self.rubric) or any(assertion.type in JUDGED_TYPES for assertion in self.assertions)
