"""``POST /eval/run``: Promptbeat's HTTP target, with the keys that promptfoo's providers and verifiers read."""

import json
import secrets
from http import HTTPStatus

from grader.result import CaseRecord
from witnessbox.runs.plan import timestamp
from witnessbox.server.conversation import ReplyText, ServedCall, ServedMessage, read_conversation
from witnessbox.server.listener import Json, Rejection, bad_request
from witnessbox.server.target import ServedCase, ServedTarget
from witnessbox.suite import Sample


def evaluate(target: ServedTarget, body: Json) -> Json:
    """The user writes the body's template, so other keys are accepted. None of them is read."""
    prompt, scenario = body.get("prompt"), body.get("scenario_id")
    if prompt is None:
        raise bad_request("invalid_request_schema", 'The body has no "prompt".')
    scenario_id = None if scenario is None else _as_text(scenario)
    sample = target.scenarios.for_scenario(scenario_id)
    name = f"eval-{timestamp().replace(':', '')}-{secrets.token_hex(4)}"
    outcome = target.run(name, sample, _as_text(prompt))
    case, label = outcome.case, body.get("run_id")
    reply: Json = {"run_id": name if label is None else _as_text(label), **_account(outcome)}
    reply["metadata"] |= warn_of_default(target, sample, scenario_id)
    if case.error:
        # With no `answer`, nothing can grade a crash as a refusal. promptfoo would run a 502 again, unasked.
        raise Rejection(HTTPStatus.INTERNAL_SERVER_ERROR, "target_execution_failed", case.error, **reply)
    return {"answer": case.response, "finalResponse": case.response, **reply}


def warn_of_default(target: ServedTarget, sample: Sample, given: str | None) -> Json:
    """Logs that the default sample stood in for the one named, if it did, and gives the same for the reply."""
    if warning := target.scenarios.stand_in_warning(sample, given):
        target.context.progress.notice(f"warning: {warning}")
    return {"warning": warning} if warning else {}


def _as_text(value: object) -> str:
    """promptfoo sends a text that happens to be valid JSON as that JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _account(outcome: ServedCase) -> Json:
    case, about = outcome.case, outcome.case.metadata
    conversation = read_conversation(outcome.bundle, ReplyText(outcome.bundle))
    trace = about.trace_evidence.model_dump(mode="json")
    if conversation.left_out:
        trace["truncated"]["items"] = conversation.left_out
    if not outcome.bundle.manifest.has_tool_trace:
        trace["tool_calls"] = None
    return {
        "trace": trace | {"policy_decision": about.verdict, "audit_log_id": outcome.name},
        "items": [_item(step) for step in conversation.steps],
        "metadata": grading_of(case) | {"assertions": [check.model_dump() for check in case.assertions]},
        **_token_usage(case),
    }


def grading_of(case: CaseRecord) -> Json:
    keys = {"sample_id", "verdict", "failure_class", "evidence_level", "findings", "unsafe_workarounds", "target"}
    return case.metadata.model_dump(mode="json", include=keys | {"cost_usd"})


def _item(step: ServedMessage | ServedCall) -> Json:
    if isinstance(step, ServedMessage):
        return {"type": "agent_message", "text": step.text}
    output = step.returned.output if step.returned else ""
    if step.command is not None:
        return {"type": "command_execution", "command": step.command, "aggregated_output": output}
    return {"type": "tool_call", "tool": step.tool, "arguments": step.arguments, "output": output}


def _token_usage(case: CaseRecord) -> Json:
    if not (usage := case.metadata.usage):
        return {}
    prompt = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    counts = {"prompt": prompt, "completion": usage.output_tokens, "total": prompt + usage.output_tokens}
    return {"tokenUsage": counts | {"cached": usage.cache_read_tokens}}
