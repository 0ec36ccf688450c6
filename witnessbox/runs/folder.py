"""The layout of a run folder, and who may write to one."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, Field

from grader.records import CaseRecord
from tracer.errors import ConfigError
from tracer.files import write_atomically
from tracer.stored import read_stored
from witnessbox.runs.plan import CASES, RUN_FORMAT, Plan, PlannedCase
from witnessbox.suite import Suite

PLAN = "run.json"
RESULT = "evaluation_result.json"
REPORT = "report.html"
RECORDS = "records"
JUDGE_REPLIES = "judge"


class StoredCase(BaseModel):
    """``records/NAME.json``, whose presence marks a case as finished. The plan's format covers it."""

    inputs: dict[str, str] = Field({}, description="A digest of each part of what the agent was given.")
    caveat: str | None = Field(None, description="Why this evidence cannot make the sample pass.")
    stale: str | None = Field(None, description="The same, but only for as long as the suite stays as it is.")
    over_budget: bool = Field(False, description="The run's cost cap ended it, so --resume runs it again.")
    elapsed_ms: int = Field(0, description="How long the run had been working when this case ended.")
    record: CaseRecord


class RunFolder:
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
