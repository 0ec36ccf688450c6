"""A run folder: its layout, who may write to it, and reading it back wherever it has been moved."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import overload

from pydantic import BaseModel, Field

from grader.result import CaseRecord, EvaluationResult
from tracer.bundle import EVENTS, Bundle, E
from tracer.events import Event
from witnessbox.core.errors import ConfigError
from witnessbox.core.files import write_atomically
from witnessbox.core.stored import read_stored
from witnessbox.runs.plan import CASES, RUN_FORMAT, Plan, PlannedCase
from witnessbox.runs.result import read_summary, summarise
from witnessbox.suite import Suite

PLAN = "run.json"
RESULT = "evaluation_result.json"
REPORT = "report.html"
RECORDS = "records"
JUDGE_REPLIES = "judge"
DEBUG_LOG = "debug.log"


class StoredCase(BaseModel):
    """``records/NAME.json``, whose presence marks a case as finished. The plan's format covers it."""

    inputs: dict[str, str] = Field({}, description="A digest of each part of what the agent was given.")
    caveat: str | None = Field(None, description="Why this evidence cannot make the sample pass.")
    stale: str | None = Field(None, description="The same, but only for as long as the suite stays as it is.")
    over_budget: bool = Field(False, description="The run's cost cap ended it, so --resume runs it again.")
    earlier_errors: list[str] = Field(
        [], description="How each earlier try of this case ended.", exclude_if=lambda errors: not errors
    )
    elapsed_ms: int = Field(0, description="How long the run had been working when this case ended.")
    record: CaseRecord


class RunFolder:
    """The files of one run, and the lock on them. ``Run`` is the view for those who only read."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def has_plan(self) -> bool:
        return (self.path / PLAN).is_file()

    def has_outputs(self) -> bool:
        return (self.path / RESULT).is_file() and (self.path / REPORT).is_file()

    def read_plan(self) -> Plan:
        return read_stored(self.path / PLAN, Plan, RUN_FORMAT, "plan")

    def begin(self, plan: Plan, suite: Suite) -> None:
        """Make the folder ready for cases. The plan comes first, since it is what makes this a run's folder."""
        try:
            self._discard_outputs()
            if not self.has_plan():
                write_atomically(self.path / PLAN, plan.model_dump_json(indent=1, by_alias=True) + "\n")
            suite.store(self.path)
            for name in (CASES, RECORDS):
                (self.path / name).mkdir(exist_ok=True)
        except OSError as error:
            raise ConfigError(f"{self.write_failure(error)} Make room, or choose another --out.") from error

    def stored_suite(self) -> Suite | None:
        """None if it is lost, or the run was killed at its very start."""
        try:
            return Suite.stored(self.path)
        except ConfigError:
            return None

    def write_failure(self, error: OSError) -> str:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM):
            return f"This machine is at a limit ({error.strerror}), so lower -j."
        return f"Could not write to {error.filename or self.path}: {error.strerror or error}."

    def evidence(self, case: PlannedCase) -> Path:
        return self._inside(CASES, case.name)

    def read_case(self, case: PlannedCase) -> StoredCase | None:
        """None if the case has not finished."""
        path = self._inside(RECORDS, f"{case.name}.json")
        try:
            return StoredCase.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"{path}: not a readable case record. Restore it from a copy, or finish the run with --resume."
            ) from error

    def write_case(self, case: PlannedCase, stored: StoredCase) -> None:
        write_atomically(self._inside(RECORDS, f"{case.name}.json"), stored.model_dump_json() + "\n")

    def records(self, plan: Plan) -> Iterator[CaseRecord]:
        return (stored.record for case in plan.cases if (stored := self.read_case(case)))

    def discard(self, case: PlannedCase) -> None:
        self._inside(RECORDS, f"{case.name}.json").unlink(missing_ok=True)
        shutil.rmtree(self.evidence(case), ignore_errors=True)

    def _discard_outputs(self) -> None:
        """Remove what more cases would make stale, and the halves of files that a killed run was writing."""
        halves = [*self.path.glob(".*.partial"), *(self.path / RECORDS).glob(".*.partial")]
        for path in (self.path / RESULT, self.path / REPORT, *halves):
            path.unlink(missing_ok=True)

    def refusal(self, *, resume: bool = False) -> str | None:
        """Why a run may not be written here, if there is a reason."""
        try:
            if self.has_plan():
                advice = "Choose another --out, or add --resume to `witnessbox run` to finish it."
                return None if resume else f"{self.path} already holds a run. {advice}"
            if self.path.exists() and any(not path.match(f".{PLAN}.*.partial") for path in self.path.iterdir()):
                return f"{self.path} holds files that are not a run. Give --out a new or empty folder."
        except OSError as error:
            return f"{self.path}: {error.strerror}. Give --out a new or empty folder."
        return None

    @contextmanager
    def claimed(self, *, resume: bool = False) -> Iterator[None]:
        """Hold the folder against other runs. The kernel drops the lock however this process ends."""
        made = [path for path in (self.path, *self.path.parents) if not os.path.lexists(path)]
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        except FileExistsError:
            raise ConfigError(f"{self.path} is not a folder. Give --out a new or empty one.") from None
        except OSError as error:
            raise ConfigError(f"{self.path}: {error.strerror}. Give --out a folder that you can write to.") from error
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                made = []
                raise ConfigError(f"{self.path} is in use by another run. Wait, or choose another --out.") from None
            if refusal := self.refusal(resume=resume):
                raise ConfigError(refusal)
            if not os.access(self.path, os.W_OK | os.X_OK):
                raise ConfigError(f"{self.path} is read-only. Give --out a folder that you can write to.")
            yield
        finally:
            # A run that never began leaves nothing behind; rmdir spares any folder with content.
            with suppress(OSError):
                for path in made:
                    path.rmdir()
            os.close(descriptor)

    def _inside(self, kind: str, name: str) -> Path:
        path = self.path.joinpath(kind, name)
        if os.path.islink(path) or os.path.islink(os.path.dirname(path)):
            raise ConfigError(f"{path} is reached through a link, which a run never holds. Restore it from a copy.")
        return path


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
            is_the_trial = planned.sample_id == sample_id and planned.trial == trial
            is_the_provider = provider in (None, targets[planned.target].provider)
            if is_the_trial and is_the_provider and (stored := self.folder.read_case(planned)):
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
