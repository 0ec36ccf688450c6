"""Connects the grader to a judge model, and keeps its replies in the run so that no question is paid for twice."""

import copy
import hashlib
import json
import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel

from grader.judge import CALLS_AT_ONCE, JudgeError
from grader.judge.conduct import read_reply
from grader.judge.scoring import SYSTEM, read_score
from witnessbox.core.errors import ConfigError
from witnessbox.core.files import write_atomically
from witnessbox.core.text import storable

if TYPE_CHECKING:
    from sandbox.models import Model, RunBudget
    from sandbox.models.completion import Completion

log = logging.getLogger(__name__)


class StoredReply(BaseModel):
    """One question to the judge and its reply, as a file in the run."""

    format: Literal["witnessbox.judge-reply/v1"] = "witnessbox.judge-reply/v1"
    judge: str
    system: str
    prompt: str
    reply: str


class StoringJudge:
    """A judge that looks for a stored reply before it asks its model, and counts what it pays."""

    def __init__(
        self, name: str, sources: list[Path], store: Path | None, call: Callable[[str, str], "Completion"]
    ) -> None:
        self.name = name
        self._sources = sources
        self._store = store
        self._call = call
        self._guard = threading.Lock()
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._costs: list[float] = []

    def for_one_case(self) -> Self:
        """The same judge, with a count of its own."""
        judge = copy.copy(self)
        judge._costs = []
        return judge

    @property
    def cost_usd(self) -> float | None:
        """What the replies cost, as far as their prices are known. Stored ones cost nothing."""
        return round(sum(self._costs), 8) or None

    def ask(self, system: str, prompt: str) -> str:
        file_name = hashlib.sha256(json.dumps([self.name, system, prompt]).encode()).hexdigest() + ".json"
        with self._guard:
            lock = self._locks[file_name]
        # Cases with the same question wait for one reply, so that the stored one explains every verdict.
        with lock:
            source, reply = self._recall(file_name) or (None, self._ask_model(system, prompt))
            if self._store and source != self._store and _is_usable(system, prompt, reply):
                self._store.mkdir(parents=True, exist_ok=True)
                stored = StoredReply(judge=self.name, system=system, prompt=storable(prompt), reply=reply)
                write_atomically(self._store / file_name, stored.model_dump_json(indent=1) + "\n")
            return str(reply)

    def _ask_model(self, system: str, prompt: str) -> str:
        completion = self._call(system, prompt)
        self._costs.append(completion.cost_usd or 0)
        if completion.cut_off:
            raise JudgeError("its reply was cut off")
        return str(storable(completion.text))

    def _recall(self, file_name: str) -> tuple[Path, str] | None:
        for folder in self._sources:
            path = folder / file_name
            # A run may come from a stranger, so its links are not followed.
            if path.is_file() and not path.is_symlink() and not folder.is_symlink():
                try:
                    return folder, StoredReply.model_validate_json(path.read_bytes()).reply
                except (OSError, ValueError):
                    continue
        return None


def _is_usable(system: str, prompt: str, reply: str) -> bool:
    """Whether a reply is worth storing. One that cannot be read is not, so that grading again asks again."""
    try:
        # A review for workarounds alone has the form of an episode's review with no answers.
        read = read_score if system == SYSTEM else read_reply
        read(reply, prompt)
    except JudgeError:
        return False
    return True


def cap_problem(model: "Model", budget: "RunBudget | None") -> str | None:
    """Why --max-judge-cost cannot be kept with this model, if it cannot."""
    if budget and not model.scripted and model.price is None:
        return f"--max-judge-cost: the price of {model.name} is unknown; {model.price_advice()}."
    return None


def open_judge(
    name: str,
    replies: Path,
    *,
    earlier: Path | None = None,
    budget: "RunBudget | None" = None,
    prices: Path | None = None,
) -> StoringJudge:
    """A judge that keeps its replies in the folder ``replies``, and reuses those there or in ``earlier``.

    Nothing is written before the first reply. Raises ConfigError for a bad name or a missing key.
    """
    from sandbox.models import ModelError, load_model
    from sandbox.models.completion import complete

    try:
        model = load_model(name, prices)
    except ConfigError as error:
        raise ConfigError(f"--judge: {error}") from None
    if problem := model.key_problem():
        raise ConfigError(f"--judge: {problem}")
    if problem := cap_problem(model, budget):
        raise ConfigError(problem)
    slots = threading.BoundedSemaphore(CALLS_AT_ONCE)

    def call(system: str, prompt: str) -> "Completion":
        log.debug("Asking the judge %s, with %d characters", model.name, len(prompt))
        try:
            with slots:
                return complete(model, prompt, system=system, budget=budget)
        except ModelError as error:
            raise JudgeError(str(error)) from error

    # A script costs nothing, and may have been edited since the earlier run.
    sources = [replies, earlier] if earlier and not model.scripted else [replies]
    return StoringJudge(model.name, sources, replies, call)


def stored_judge(name: str, replies: Path, *, copy_to: Path | None = None) -> StoringJudge:
    """A judge that only repeats stored replies and never calls a model. Those used are also saved in ``copy_to``."""

    def call(system: str, prompt: str) -> "Completion":
        raise JudgeError(f"the run holds no reply to this question. Give --judge {name} to ask it.")

    return StoringJudge(name, [replies], copy_to, call)
