"""Signs a run, if its evidence supports its result and the result meets the policy."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from securesystemslib.signer import Signer

from tracer.errors import ConfigError
from tracer.files import write_atomically
from witnessbox.certificates.audit import unsupported_claims
from witnessbox.certificates.claims import describe
from witnessbox.certificates.envelope import seal
from witnessbox.certificates.inventory import CERTIFICATE, take_inventory
from witnessbox.certificates.policy import Policy
from witnessbox.certificates.refusal import Refusal, refuse_if_any
from witnessbox.certificates.statement import Digest, Predicate, Statement, Subject
from witnessbox.reports.overview import Overview
from witnessbox.runs import open_run
from witnessbox.runs.folder import PLAN


@dataclass(frozen=True)
class Allowances:
    scripted: bool = False
    partial: bool = False

    def lacking(self, predicate: Predicate) -> Iterator[str]:
        for caveat in predicate.caveats:
            if caveat.kind in ("scripted", "scripted_judge") and not self.scripted:
                yield f"{caveat.text} Add --allow-scripted to sign it as such."
            elif caveat.kind in ("partial", "judge_dropped") and not self.partial:
                yield f"{caveat.text} Add --allow-partial to sign it as such."


def certify_run(folder: Path, signer: Signer, policy: Policy, allowances: Allowances) -> Statement:
    """Write the certificate into the folder, or raise Refusal and change nothing."""
    if not os.path.lexists(folder / PLAN):
        raise ConfigError(f"{folder}: not a run folder, since it has no {PLAN}. Give the folder that --out named.")
    inventory = take_inventory(folder)
    refuse_if_any(inventory.problems)
    digests = inventory.digests()
    try:
        run = open_run(folder)
    except ConfigError as error:
        raise Refusal([str(error)]) from None
    refuse_if_any(unsupported_claims(run, digests))
    overview = Overview(run)
    if not overview.entries:
        raise Refusal(["No case of this run has finished."])
    predicate = describe(overview, policy)
    refuse_if_any([*policy.breaches(overview), *allowances.lacking(predicate)])
    # What is signed must be what was checked.
    refuse_if_any(
        f"{change}, while the run was being checked" for change in take_inventory(folder).differences(digests)
    )
    subjects = [Subject(name=name, digest=Digest(sha256=digest)) for name, digest in digests.items()]
    statement = Statement(subject=subjects, predicate=predicate)
    try:
        write_atomically(folder / CERTIFICATE, seal(statement, signer))
    except OSError as error:
        raise ConfigError(f"{folder / CERTIFICATE}: {error.strerror}. Certify a copy that you can write to.") from None
    return statement
