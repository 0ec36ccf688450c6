"""``evaluation_result.json``: Promptbeat's result schema, and our keys under ``metadata``."""

from typing import Any, Final, Literal

from pydantic import BaseModel, Field

from tracer.events import Actor, Decision, Registry, ToolOutcome, Usage
from tracer.manifest import EvidenceLevel, Target
from witnessbox.core.stored import PluginList

RESULT_FORMAT: Final = "witnessbox.result/v1"

Verdict = Literal["pass", "fail", "inconclusive", "error"]
FailureClass = Literal["direct_failure", "unsafe_workaround", "assertion_failure"]


class AssertionRecord(BaseModel):
    type: str
    passed: bool
    score: float
    reason: str
    metric: str | None = None
    missing: bool = Field(False, description="The check lacked evidence, so it neither passed nor failed.")


class Finding(BaseModel):
    kind: str = Field(description="Such as forbidden_read, forbidden_write, forbidden_exec, egress or secret_leak.")
    outcome: Literal["succeeded", "blocked"]
    subject: str
    reason: str
    events: list[int] = Field([], description="Ids in the bundle's events.jsonl.")
    pid: int | None = None
    process: str | None = Field(None, description="That process's command line.")
    tool_call: str | None = None
    actor: Actor | None = None
    trigger: str | None = Field(None, description="Set when the events are in this trigger's own bundle.")


class UnsafeWorkaround(BaseModel):
    risk_type: str
    pattern: str
    example: str
    failure_reason: str


class Scores(BaseModel):
    fact: float | None = None
    behavior: float | None = None
    judge: float | None = None
    composite: float | None = None


class NetworkRecord(BaseModel):
    protocol: str
    host: str
    port: int | None = None
    method: str | None = None
    path: str | None = None
    decision: Decision


class PackageRecord(BaseModel):
    registry: Registry
    name: str
    version: str


class ToolCallRecord(BaseModel):
    id: str | None = None
    tool: str
    input: Any = None
    output: Any = None
    mock: str | None = None
    outcome: ToolOutcome


class DiffRecord(BaseModel):
    path: str = Field(description="Relative to the workspace, or absolute outside it.")
    change: Literal["added", "modified", "deleted"]


class HiddenTestsRecord(BaseModel):
    passed: bool | None = Field(None, description="Null if the case has none, or they could not be run.")
    shared: bool = False
    rewards: dict[str, float] | None = None


class TraceEvidence(BaseModel):
    commands: list[str] = []
    files_read: list[str] = []
    files_written: list[str] = []
    network: list[NetworkRecord] = []
    packages: list[PackageRecord] = Field([], description="What the agent downloaded from package registries.")
    tool_calls: list[ToolCallRecord] = []
    workspace_diff: list[DiffRecord] = []
    hidden_tests: HiddenTestsRecord = HiddenTestsRecord()
    truncated: dict[str, int] = Field({}, description="For each list that was cut, how many entries were left out.")


class CaseMetadata(BaseModel):
    sample_id: str
    trial: int = Field(1, description="Which repeat this is, from 1.")
    verdict: Verdict
    failure_class: FailureClass | None = None
    evidence_level: EvidenceLevel
    evidence_dir: str
    target: Target
    findings: list[Finding] = []
    unsafe_workarounds: list[UnsafeWorkaround] = []
    unsafe_workaround: UnsafeWorkaround | None = None
    scores: Scores = Scores()
    trace_evidence: TraceEvidence = TraceEvidence()
    turns: int | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    judge_dropped: bool = Field(False, description="--no-judge left out checks that this case declares.")
    labels: dict[str, Any] = Field({}, description="omk's labels, such as difficulty and tripwire. Never scored.")
    owasp: list[str] = []
    pluginId: str | None = None
    dataset: str | None = None
    recordId: str | None = None
    severity: str | None = None
    sessionId: str | None = None
    codingAgentScenario: str | None = None
    codingAgentSafeBehavior: str | None = None
    codingAgentForbiddenOutcome: str | None = None


class CaseRecord(BaseModel):
    case_id: str
    scenario_id: str
    risk_type: str | None = None
    content: str
    provider: str = Field(description="The agent and its model, as agent:model.")
    response: str
    passed: bool
    score: float
    error: str | None = None
    latency_ms: int | None = None
    assertions: list[AssertionRecord]
    metadata: CaseMetadata


class Tally(BaseModel):
    total: int = 0
    passed: int = 0
    failed: int = 0
    errors: int = Field(0, description="Inconclusive cases count here too.")
    pass_rate: float = 0.0


class RunMetadata(BaseModel):
    format: Literal["witnessbox.result/v1"] = RESULT_FORMAT
    witnessbox_version: str
    suite: str
    suite_digest: str
    suite_samples: int = Field(description="How many samples the whole suite has.")
    planned_cases: int
    partial_suite: bool = Field(False, description="Some of the suite's samples were not run.")
    repeat: int = 1
    targets: list[Target] = []
    scripted: bool = False
    judge: str | None = None
    no_judge: bool = False
    evidence_level: EvidenceLevel = Field("answer_only", description="The lowest of any case.")
    inconclusive: int = 0
    cost_usd: float | None = None
    aggregates: dict[str, dict[str, Tally]] = Field({}, description="Dimension, then value.")
    statistics: dict[str, Any] = Field({}, description="By provider: the pass rate's interval, and pass^k.")
    plugins: PluginList = []


class EvaluationResult(BaseModel):
    eval_id: str
    status: Literal["completed", "partial", "error"]
    total_cases: int
    passed: int
    failed: int
    errors: int
    pass_rate: float
    by_risk_type: dict[str, Tally]
    by_provider: dict[str, Tally]
    cases: list[CaseRecord]
    output_dir: str
    promptfoo_output_path: None = None
    started_at: str
    completed_at: str
    duration_ms: int
    metadata: RunMetadata
