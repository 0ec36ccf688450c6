"""Takes one planned case from its sandbox to its stored verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from grader.records import CaseRecord
from sandbox.backends import BackendLost
from sandbox.case import CaseSpec
from sandbox.harness import Interrupted
from sandbox.models import RunBudget
from tracer.manifest import ENVIRONMENT_SENSORS
from witnessbox.runs.ending import Halted
from witnessbox.runs.entrants import Entrant
from witnessbox.runs.inputs import input_digests
from witnessbox.runs.marking import Marker, describe_bug
from witnessbox.runs.plan import PlannedCase
from witnessbox.runs.signals import Interruption
from witnessbox.runs.venues import Venue


@dataclass
class Recording:
    marker: Marker
    specs: Mapping[str, CaseSpec]
    entrants: Sequence[Entrant]
    venue: Venue
    capacity: Callable[[], int]
    budget: RunBudget | None
    interruption: Interruption
    met_the_cap: bool = False
    aborted: bool = False

    def slots(self) -> int:
        if self.budget and self.budget.exhausted:
            self.met_the_cap = True
            return 0
        return self.capacity()

    def abort(self) -> None:
        self.aborted = True
        self.venue.interrupt()

    def do(self, case: PlannedCase) -> CaseRecord | None:
        record = None
        try:
            self.marker.folder.discard(case)
            record = self._record(case)
        finally:
            if record is None:
                self.marker.folder.discard(case)
        return record

    def _record(self, case: PlannedCase) -> CaseRecord | None:
        spec, entrant = self.specs[case.sample_id], self.entrants[case.target]
        try:
            bundle = self.venue.run_case(spec, entrant.agent, entrant.model, self.marker.folder.evidence(case))
        except Interrupted:
            return None
        except BackendLost as lost:
            raise Halted(str(lost)) from lost
        except OSError:
            raise
        except Exception as fault:
            # One hostile case must not be able to end the run.
            reason = describe_bug(fault)
            return None if self._is_stopping() else self.marker.mark_absent(case, reason, is_error=True)
        error = bundle.manifest.error
        if (error or not bundle.manifest.has(*ENVIRONMENT_SENSORS)) and self._is_stopping():
            return None
        over_budget = bool(error and error.kind == "budget" and self.budget and self.budget.exhausted)
        if over_budget:
            self.met_the_cap = True
        return self.marker.mark(case, bundle, inputs=input_digests(spec), over_budget=over_budget)

    def _is_stopping(self) -> bool:
        """A case that breaks now may have been broken by the stop, so it is no result."""
        return self.aborted or self.interruption.requested
