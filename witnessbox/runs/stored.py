"""Reads a run folder, finished or not, wherever it has been moved."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import overload

from grader.records import CaseRecord, EvaluationResult
from tracer.bundle import EVENTS, Bundle, E
from tracer.errors import ConfigError
from tracer.events import Event
from witnessbox.runs.folder import PLAN, RESULT, RunFolder
from witnessbox.runs.plan import PlannedCase
from witnessbox.runs.result import read_summary, summarise
from witnessbox.suite import Suite


class Run:
    """A stored run. Cases and events are read from disk as they are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = RunFolder(path)
        self.plan = self.folder.read_plan()

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def suite(self) -> Suite:
        """The suite as it was when the run was graded."""
        return Suite.stored(self.path)

    @property
    def passed(self) -> bool:
        """Whether the run is complete, and every case in it passed."""
        return self._summary.status == "completed" and 0 < self._summary.passed == self._summary.total_cases

    def summary(self) -> EvaluationResult:
        """The result, with no cases in it."""
        return self._summary.model_copy()

    def result(self) -> EvaluationResult:
        """The whole of evaluation_result.json, in memory."""
        return self._summary.model_copy(update={"cases": list(self.cases())})

    def cases(self) -> Iterator[CaseRecord]:
        """The finished cases, in the suite's order."""
        for planned in self.plan.cases:
            if stored := self.folder.read_case(planned):
                yield stored.record
            elif self._summary.status == "completed":
                raise ConfigError(f"{self.path}: the record of case {planned.name} is gone. Restore it from a copy.")

    def case(self, sample_id: str, *, provider: str | None = None, trial: int = 1) -> CaseRecord:
        """One finished case. ``provider`` is needed if the run has several. Raises LookupError if there is none."""
        targets = self.plan.targets
        if provider is None and len(targets) > 1:
            raise LookupError(f"give a provider: {' or '.join(target.provider for target in targets)}")
        for planned in self.plan.cases:
            is_it = (planned.sample_id, planned.trial) == (sample_id, trial)
            if (
                is_it
                and provider in (None, targets[planned.target].provider)
                and (stored := self.folder.read_case(planned))
            ):
                return stored.record
        raise LookupError(f"{self.path} has no finished case of {sample_id!r}, trial {trial}")

    def bundle(self, case: CaseRecord) -> Bundle:
        """The case's evidence."""
        return Bundle(self.folder.evidence(self.planned(case)))

    @overload
    def events(self, case: CaseRecord, /) -> Iterator[Event]: ...
    @overload
    def events(self, case: CaseRecord, /, *kinds: type[E]) -> Iterator[E]: ...
    def events(self, case: CaseRecord, /, *kinds: type[Event]) -> Iterator[Event]:
        """What the sensors saw, in order: all of it, or only events of the given classes."""
        bundle = self.bundle(case)
        # No events would read as an agent that did nothing.
        if EVENTS in bundle.damaged_files():
            raise ConfigError(f"{bundle.path / EVENTS} is gone or has changed. Restore it from a copy.")
        return bundle.events(*kinds)

    def planned(self, case: CaseRecord) -> PlannedCase:
        if planned := self._planned.get(case.case_id):
            return planned
        raise ConfigError(f"{self.path / PLAN} has no case {case.case_id}. Is the case from another run?")

    @cached_property
    def _planned(self) -> dict[str, PlannedCase]:
        return {case.case_id: case for case in self.plan.cases}

    @cached_property
    def _summary(self) -> EvaluationResult:
        path = self.path / RESULT
        try:
            return read_summary(path)
        except FileNotFoundError:
            # The run was killed, or is still going.
            times = (stored.elapsed_ms for case in self.plan.cases if (stored := self.folder.read_case(case)))
            records = self.folder.records(self.plan)
            return summarise(self.plan, records, output_dir=str(self.path), duration_ms=max(times, default=0))
        except (OSError, ValueError) as error:
            raise ConfigError(f"{path}: not a readable result. Restore it, or run `witnessbox grade`.") from error


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open a run by its folder, or by the evaluation_result.json in it."""
    folder = Path(path)
    if folder.name in (RESULT, PLAN) and not folder.is_dir():
        folder = folder.parent
    if not RunFolder(folder).has_plan():
        problem = f"not a run folder, since it has no {PLAN}" if folder.exists() else "no such folder"
        raise ConfigError(f"{folder}: {problem}. Give the folder that --out named.")
    return Run(folder)
