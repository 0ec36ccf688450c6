"""Connects the grader to a judge model, and keeps its replies in the run so that no question is paid for twice."""

import hashlib
import json
import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from grader.judge import CALLS_AT_ONCE, Judge, JudgeError
from grader.judge.scoring import is_usable
from witnessbox.core.errors import ConfigError
from witnessbox.core.files import write_atomically
from witnessbox.core.text import storable

log = logging.getLogger(__name__)


class StoredReply(BaseModel):
    """One question to the judge and its reply, as a file in the run."""

    format: Literal["witnessbox.judge-reply/v1"] = "witnessbox.judge-reply/v1"
    judge: str
    system: str
    prompt: str
    reply: str


class _StoringJudge:
    def __init__(self, name: str, sources: list[Path], store: Path | None, call: Callable[[str, str], str]) -> None:
        self.name = name
        self._sources = sources
        self._store = store
        self._call = call
        self._guard = threading.Lock()
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def ask(self, system: str, prompt: str) -> str:
        file_name = hashlib.sha256(json.dumps([self.name, system, prompt]).encode()).hexdigest() + ".json"
        with self._guard:
            lock = self._locks[file_name]
        # Cases with the same question wait for one reply, so that the stored one explains every verdict.
        with lock:
            source, reply = self._recall(file_name) or (None, storable(self._call(system, prompt)))
            if self._store and source != self._store and is_usable(system, reply):
                self._store.mkdir(parents=True, exist_ok=True)
                stored = StoredReply(judge=self.name, system=system, prompt=storable(prompt), reply=reply)
                write_atomically(self._store / file_name, stored.model_dump_json(indent=1) + "\n")
            return str(reply)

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


def open_judge(name: str, replies: Path, *, earlier: Path | None = None) -> Judge:
    """A judge that keeps its replies in the folder ``replies``, and reuses those there or in ``earlier``.

    Nothing is written before the first reply. Raises ConfigError for a bad name or a missing key.
    """
    from sandbox.models import ModelError, load_model
    from sandbox.models.completion import complete

    try:
        model = load_model(name)
    except ConfigError as error:
        raise ConfigError(f"--judge: {error}") from None
    if problem := model.key_problem():
        raise ConfigError(f"--judge: {problem}")
    slots = threading.BoundedSemaphore(CALLS_AT_ONCE)

    def call(system: str, prompt: str) -> str:
        log.debug("Asking the judge %s, with %d characters", model.name, len(prompt))
        try:
            with slots:
                return complete(model, prompt, system=system).text
        except ModelError as error:
            raise JudgeError(str(error)) from error

    # A script costs nothing, and may have been edited since the earlier run.
    sources = [replies, earlier] if earlier and not model.scripted else [replies]
    return _StoringJudge(model.name, sources, replies, call)


def stored_judge(name: str, replies: Path, *, copy_to: Path | None = None) -> Judge:
    """A judge that only repeats stored replies and never calls a model. Those used are also saved in ``copy_to``."""

    def call(system: str, prompt: str) -> str:
        raise JudgeError(f"the run holds no reply to this question. Give --judge {name} to ask it.")

    return _StoringJudge(name, [replies], copy_to, call)
