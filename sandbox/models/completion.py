"""One plain question to a model, with no agent and no tools."""

from contextlib import closing
from dataclasses import dataclass

from sandbox.models.budget import RunBudget
from sandbox.models.errors import ModelError
from sandbox.models.model import Model
from sandbox.models.protocols import Json, wire_protocol
from sandbox.models.script import OTHER_SAMPLES
from sandbox.models.upstream import Upstream
from tracer.events import Usage

_MAX_TOKENS = 2048
# The providers' own models count their reasoning against the limit. Other servers may have no room for so many.
_MAX_TOKENS_WITH_REASONING = 16_000


@dataclass(frozen=True)
class Completion:
    """A model's reply to one question, and what it cost."""

    text: str
    usage: Usage | None
    cost_usd: float | None
    cut_off: bool = False
    """The provider stopped the reply before the model had finished it."""


def complete(
    model: Model,
    prompt: str,
    *,
    system: str = "",
    sample_id: str = OTHER_SAMPLES,
    turn: int = 0,
    budget: RunBudget | None = None,
) -> Completion:
    """Ask the model one question, and charge the reply to ``budget``, which is that of --max-judge-cost.

    Raises ``ModelError``. A script answers with the ``say`` of the sample's turn, and its last turn repeats.
    """
    if model.endpoint is None:
        turns = model.script and model.script.turns_for(sample_id)
        if not turns:
            raise ModelError(f"{model.name} has no turns for {sample_id!r}; add them")
        return Completion(turns[min(turn, len(turns) - 1)].say or "", Usage(), 0.0)
    if problem := model.key_problem():
        raise ModelError(problem)
    if budget and budget.exhausted:
        raise ModelError(f"the cap of ${budget.limit_usd:g} is spent, so raise --max-judge-cost")

    protocol = wire_protocol(model.protocols[0])
    max_tokens = _MAX_TOKENS_WITH_REASONING if model.endpoint.has_providers_api else _MAX_TOKENS
    request: Json = {"model": model.api_name, "messages": [{"role": "user", "content": prompt}]}
    if protocol.name == "anthropic-messages":
        request["max_tokens"] = max_tokens
        if system:
            request["system"] = system
    elif protocol.name == "openai-responses":
        request |= {"input": request.pop("messages"), "max_output_tokens": _MAX_TOKENS_WITH_REASONING, "store": False}
        if system:
            request["instructions"] = system
    else:
        if system:
            request["messages"].insert(0, {"role": "system", "content": system})
        # OpenAI's newer models refuse the old name, and other servers may know no other.
        request["max_completion_tokens" if model.endpoint.has_providers_api else "max_tokens"] = max_tokens
    with closing(Upstream(model.endpoint, protocol)) as upstream:
        reply = upstream.ask(request, {})
    usage = protocol.measured_usage(reply)
    cost = model.cost_of(usage)
    if budget:
        # A reply of unknown cost may have cost anything, so nothing more is asked after it.
        budget.spend(budget.limit_usd if cost is None else cost)
    return Completion(protocol.text(reply), usage, cost, protocol.early_end(reply) is not None)
