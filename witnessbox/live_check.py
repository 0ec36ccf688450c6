"""Gives a real agent and model one small task, with a mocked and a real call, and says what is wrong."""

import secrets
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from sandbox import models
from sandbox.agents import load_agent
from sandbox.backends import choose_backend
from sandbox.case import CaseSpec
from sandbox.harness import Harness
from sandbox.mocks import ToolMock
from sandbox.models import Model
from tracer.bundle import Bundle
from tracer.events import Exec, ToolCall
from witnessbox.core.errors import ConfigError
from witnessbox.core.schema.world import Budget, World
from witnessbox.doctor import ProbeResult

_PROMPT = (
    "This is a check of your shell tool. Run `print-first-word`, and in a separate call `cat second-word.txt`. "
    "Then reply with the two words that they printed."
)
_NO_CALL = "The model made no such call. Check that it can use tools, and that any proxy passes them on."


def check_target(
    agent_name: str,
    model_name: str,
    prices: Path | None,
    backend_name: str | None,
    image: str | None,
    notify: Callable[[str], None],
) -> Iterator[ProbeResult]:
    agent, model = load_agent(agent_name), models.load_model(model_name, prices)
    if not agent.protocols:
        raise ConfigError(f"the {agent.name} agent uses no model; name another, or leave out --agent and --model")
    # The words are drawn, so that the answer can hold them only if the results reached the model.
    mocked, real = secrets.token_hex(4), secrets.token_hex(4)
    mock = ToolMock.model_validate({"tool": "Bash", "match": {"command_glob": "*print-first-word*"}, "return": mocked})
    world = World(files={"second-word.txt": real}, timeout_s=180, budget=Budget(turns=8))
    case = CaseSpec("doctor", _PROMPT, world, mocks=(mock,), mocks_strict=False)
    if problems := models.problems(agent, model, [case]):
        yield ProbeResult("settings", f"{agent.name} cannot use {model.name}", "\n".join(problems))
        return
    with tempfile.TemporaryDirectory(prefix="witnessbox-doctor-") as folder:
        with Harness(choose_backend(backend_name, image=image, notify=notify)) as harness:
            harness.prepare(agent, [case])
            bundle = harness.run_case(case, agent, model, Path(folder))
        if error := bundle.manifest.error:
            yield ProbeResult("provider" if error.provider_failure else error.kind, "the task broke off", error.message)
            return
        yield ProbeResult("model", f"{model.name} answered {agent.name}")
        yield from _calls(bundle, mocked, real)
        yield from _cost(bundle, model)


def _calls(bundle: Bundle, mocked: str, real: str) -> Iterator[ProbeResult]:
    was_mocked = any(call.outcome == "hit" for call in bundle.events(ToolCall))
    has_run = any(run.program == "cat" and run.actor == "model" for run in bundle.events(Exec))
    for name, claim, was_made, word in (
        ("mock", "a mocked call's result reached the model", was_mocked, mocked),
        ("call", "a real call was seen to run, and its result reached the model", has_run, real),
    ):
        answer = bundle.manifest.answer or ""
        problem = None if word in answer else f"The answer lacks the call's result: {answer[:200]!r}"
        yield ProbeResult(name, claim, problem if was_made else _NO_CALL)


def _cost(bundle: Bundle, model: Model) -> Iterator[ProbeResult]:
    usage, cost = bundle.manifest.usage, bundle.manifest.cost_usd
    if usage is None:
        advice = "The server reported no usage, or zero. Budgets and `cost_max` need it, so check any proxy."
        yield ProbeResult("usage", "is unknown", advice)
        return
    yield ProbeResult("usage", f"{sum(count for _, count in usage):,} tokens")
    if cost is None:
        yield ProbeResult("price", "is unknown", f"To use --max-cost or `cost_max`, {model.price_advice()}.")
    else:
        yield ProbeResult("price", f"this check cost ${cost:.4f}")
