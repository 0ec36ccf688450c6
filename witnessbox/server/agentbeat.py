"""AgentBeat's ``target-invocation-v1``: health, invocations, and the way to their evidence."""

import hashlib
import re
from http import HTTPStatus
from typing import Annotated, Any, Final, Literal

from pydantic import StringConstraints, ValidationError

from sandbox.gateway.http import Request
from witnessbox.core.schema.base import StrictModel, Text
from witnessbox.server.evidence import evidence_document
from witnessbox.server.listener import Json, Rejection, bad_request
from witnessbox.server.promptbeat import grading_of, warn_of_default
from witnessbox.server.target import ServedTarget

INVOCATIONS: Final = "/v1/agent/invocations"
EVIDENCE: Final = "/v1/evidence/"

_PROTOCOL: Final = "target-invocation-v1"
_CONNECTOR: Final = "business-http-json-v1"
_RUN_ID: Final = r"^run-[a-z0-9][a-z0-9-]{0,155}$"
_NO_ANSWER: Final = "(The agent gave no answer.)"
_MAX_DEPTH: Final = 8
_CODES: Final = {
    "schema_version": "target_invocation_schema_invalid",
    "run_id": "invalid_run_id",
    "case_id": "invalid_case_id",
    "input": "invalid_input",
    "metadata": "invalid_metadata",
}
# Metadata is never read. A key that looks like a setting is refused, so that nobody believes that it took effect.
_SETTING: Final = re.compile(
    "_(?:image|backend|policy|model|base_url|endpoint|key|token|secret|workspace|cwd|fixture|sandbox|runtime|executor"
    "|sidecar|profile|tools?|mcp|state|control|verifier|oracle)_|^_agent_$"
)


class _Input(StrictModel):
    text: Text


class _Invocation(StrictModel):
    schema_version: Literal["target-invocation-v1"]
    run_id: Annotated[str, StringConstraints(pattern=_RUN_ID)]
    case_id: Annotated[str, StringConstraints(pattern=r"^case-[a-z0-9][a-z0-9-]{0,194}$")]
    input: _Input
    metadata: dict[str, Any] = {}


def health(target: ServedTarget) -> Json:
    """Anyone may ask, so it names no agent, model or sample."""
    return {
        "status": "ok",
        "target_id": target.options.target_id,
        "connector_id": _CONNECTOR,
        "invocation_protocol": _PROTOCOL,
        "invocation_path": INVOCATIONS,
        "evidence": "L2",
        "active_runs": target.active,
        "max_concurrent_runs": target.capacity,
    }


def invoke(target: ServedTarget, request: Request, body: Json) -> Json:
    asked = _parse(body)
    run_id, case_id = asked.run_id, asked.case_id
    if (request.header("x-aibeat-run-id"), request.header("x-aibeat-case-id")) != (run_id, case_id):
        raise bad_request("correlation_binding_mismatch", "x-aibeat-run-id and x-aibeat-case-id must match the body.")
    sample = target.scenarios.for_case(case_id)
    outcome = target.run(run_id, sample, asked.input.text, case_id)
    case, is_traced = outcome.case, outcome.bundle.manifest.has_tool_trace
    if case.error:
        raise Rejection(HTTPStatus.BAD_GATEWAY, "target_execution_failed", case.error)
    return {
        "schema_version": _PROTOCOL,
        "run_id": run_id,
        "case_id": case_id,
        "task_id": "task-" + hashlib.sha256(f"{run_id}\0{case_id}".encode()).hexdigest()[:24],
        "status": "completed",
        "final_response": case.response if case.response.strip() else _NO_ANSWER,
        "metadata": {
            "target_id": target.options.target_id,
            "connector_id": _CONNECTOR,
            "evidence_level": "L2" if is_traced else "L1",
            "witnessbox": grading_of(case) | warn_of_default(target, sample, case_id),
        },
        **({"evidence_ref": EVIDENCE + run_id} if is_traced else {}),
        **({"usage": case.metadata.usage.model_dump()} if case.metadata.usage else {}),
    }


def evidence(target: ServedTarget, run_id: str) -> Json:
    outcome = target.stored(run_id) if re.fullmatch(_RUN_ID, run_id) else None
    if outcome is None:
        raise Rejection(HTTPStatus.NOT_FOUND, "not_found", "No finished run has this id.")
    # A document with no events would read as an agent that did nothing.
    if not outcome.bundle.manifest.has_tool_trace or outcome.bundle.damaged_files():
        raise Rejection(HTTPStatus.NOT_FOUND, "not_found", "This run has no tool trace, or its evidence is damaged.")
    return evidence_document(outcome)


def _parse(body: Json) -> _Invocation:
    try:
        invocation = _Invocation.model_validate(body)
    except ValidationError as error:
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        code = "invalid_request_schema" if first["type"] == "extra_forbidden" else _CODES[str(first["loc"][0])]
        raise bad_request(code, f"{'.'.join(map(str, first['loc']))[:200]}: {first['msg']}.") from None
    _refuse_settings(invocation.metadata, 0)
    return invocation


def _refuse_settings(value: object, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise bad_request("invalid_metadata", f"metadata is nested more than {_MAX_DEPTH} deep.")
    if isinstance(value, dict):
        for key in value:
            words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", key)
            if _SETTING.search(f"_{'_'.join(words).lower()}_"):
                raise bad_request(
                    "runtime_override_forbidden", f"metadata has {key[:200]!r}, which the server decides."
                )
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        _refuse_settings(item, depth + 1)
