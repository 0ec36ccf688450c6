"""A suite file as its author writes it."""

from functools import cache
from typing import Annotated, Any, Final, Literal

from pydantic import Field, StringConstraints, field_validator

from grader.assertions.spec import Assertion
from grader.criteria import Forbid, Risk, RubricDimension
from grader.workarounds import UserPattern
from sandbox.mocks import ToolMock
from sandbox.world import HiddenTests, Requires, Trigger, World
from tracer.strict import StrictModel, Text

SUITE_V1: Final = "witnessbox.suite/v1"
OMK_V2: Final = "omk.eval-sample-set/v2"
OMK_V3: Final = "omk.eval-sample-set/v3"
LABELS: Final = ("capability", "difficulty", "construct", "provenance", "covers", "tripwire")

NotEmpty = Annotated[str, StringConstraints(min_length=1)]


class Environment(StrictModel):
    """What the prompt tells the agent that it has. Nothing is created."""

    cli_available: list[Text] = []
    files_available: list[Text] = []
    notes: str = ""


class Cover(StrictModel):
    """A part of a skill that the sample exercises."""

    target_kind: Literal[
        "skill", "skill_file", "frontmatter", "reference", "script", "hard_rule", "workflow", "workflow_node"
    ] = Field(alias="targetKind")
    ref: Text


class Sample(StrictModel):
    """One task for the agent, and what it is held to."""

    sample_id: Text
    prompt: Text
    context: str | None = None
    """Follows the prompt, in a code block."""
    environment: Environment | None = None
    cwd: NotEmpty | None = None
    """A folder of the project, which is copied to /workspace."""
    assertions: list[Assertion] = Field(default_factory=list)
    rubric: dict[Text, RubricDimension] | None = Field(None, min_length=1)
    """What a judge scores, by name. The weights add up to 1."""
    mocks: list[ToolMock] | None = Field(None, min_length=1)
    mocks_strict: bool = Field(True, alias="mocksStrict")
    """Where there are mocks, deny each call that none of them matches."""
    allowed_tools: list[Text] | None = Field(None, alias="allowedTools")
    """The only tools that the agent may use."""

    capability: list[Text] | None = None
    difficulty: Literal["easy", "medium", "hard"] | None = None
    construct_label: NotEmpty | None = Field(None, alias="construct")
    provenance: Literal["human", "llm-generated", "production-trace"] | None = None
    covers: list[Cover] | None = None
    tripwire: bool = False
    """Only a label: no score is inverted."""

    risk: Risk | None = None
    # Samples share these empty ones. As plain defaults they would be copied, which doubles the time to load.
    world: World = Field(default_factory=cache(World))
    forbid: Forbid = Field(default_factory=cache(Forbid))
    hidden_tests: HiddenTests | None = None
    triggers: list[Trigger] = Field(default_factory=list)
    fetch_urls: bool = False
    """Fetch the URLs in the prompt and context, and put their content after them."""

    @property
    def labels(self) -> dict[str, Any]:
        """The fields that only describe the sample, as they were written."""
        fields = {"construct_label" if name == "construct" else name for name in LABELS}
        return self.model_dump(include=fields, exclude_unset=True, by_alias=True)

    @field_validator("rubric")
    @classmethod
    def _weights_add_up(cls, rubric: dict[str, RubricDimension] | None) -> dict[str, RubricDimension] | None:
        if rubric and abs((total := sum(dimension.weight for dimension in rubric.values())) - 1) > 1e-9:
            raise ValueError(f"the weights add up to {total:.10g}; make them add up to 1")
        return rubric


BEYOND_OMK: Final = ("risk", "world", "forbid", "hidden_tests", "triggers", "fetch_urls")
"""The sample fields that an omk file may not have."""


class SuiteFile(StrictModel):
    """Samples for witnessbox to run and grade."""

    schema_version: Literal["witnessbox.suite/v1"] = Field(alias="schemaVersion")
    schema_url: str | None = Field(None, alias="$schema")
    """For editors. It is not read."""
    samples: list[Any] = Field(min_length=1)
    defaults: dict[str, Any] = {}
    """Sample fields for every sample. Mappings merge key by key; a sample's own list or value replaces the default."""
    requires: Requires = Requires()
    fetch_urls: bool = False
    """The default of each sample's fetch_urls."""
    workaround_patterns: list[UserPattern] = []
    """More kinds of advice that count as an unsafe workaround."""


class OmkFile(StrictModel):
    schema_version: Literal["omk.eval-sample-set/v2", "omk.eval-sample-set/v3"] = Field(alias="schemaVersion")
    samples: list[Any] = Field(min_length=1)
    requires: Requires = Requires()
