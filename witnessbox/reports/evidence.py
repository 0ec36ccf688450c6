"""Opens a case's bundles for a report, which must still be written when they are gone."""

from dataclasses import dataclass, field
from pathlib import Path

from grader.records import CaseRecord
from tracer.bundle import MANIFEST, Bundle
from tracer.errors import ConfigError
from tracer.manifest import TriggerRun
from witnessbox.reports.cleaning import Cleaner
from witnessbox.runs import Run


@dataclass
class Evidence:
    bundle: Bundle | None = None
    triggers: list[tuple[TriggerRun, Bundle]] = field(default_factory=list)
    clean: Cleaner = field(default_factory=Cleaner)
    problem: str | None = None
    """Why some or all of it could not be opened."""


def open_evidence(run: Run, case: CaseRecord) -> Evidence:
    evidence = Evidence()
    try:
        evidence.bundle = bundle = run.bundle(case)
        evidence.clean = Cleaner(bundle)
        evidence.triggers = [(trigger, _nested(bundle, trigger)) for trigger in bundle.manifest.triggers]
    except ConfigError as error:
        evidence.problem = evidence.clean.line(str(error).replace(f"{run.path}/", ""))
    else:
        if evidence.triggers:
            evidence.clean = Cleaner(bundle, *(nested for _, nested in evidence.triggers))
    return evidence


def _nested(bundle: Bundle, trigger: TriggerRun) -> Bundle:
    # Only a file that the bundle vouches for is sure to be inside its folder.
    if bundle.read(Path(trigger.evidence_dir, MANIFEST).as_posix(), 0) is None:
        raise ConfigError(f"{bundle.path}: the evidence of trigger {trigger.name} is gone.")
    return Bundle(bundle.path / trigger.evidence_dir)
