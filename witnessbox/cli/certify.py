"""``witnessbox certify``"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tracer.errors import ConfigError
from tracer.text import storable
from witnessbox.cli.status import FAILED


def certify(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder that --out named.")],
    key: Annotated[Path, typer.Option("--key", metavar="KEY", help="The private key, from `witnessbox keygen`.")],
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Thresholds by risk. Default: every case passes, at environment grade."),
    ] = None,
    allow_scripted: Annotated[
        bool, typer.Option("--allow-scripted", help="Accept a scripted model or judge. The certificate says so.")
    ] = False,
    allow_partial: Annotated[
        bool,
        typer.Option("--allow-partial", help="Accept part of a suite, or dropped checks. The certificate says so."),
    ] = False,
) -> None:
    """Sign a run that meets a policy.

    Writes RUN/certificate.json. Exits 1 if the run is refused.
    """
    from tracer.documents import load_model
    from witnessbox.certificates import wording
    from witnessbox.certificates.certifying import Allowances, certify_run
    from witnessbox.certificates.inventory import CERTIFICATE, is_inside, run_folder
    from witnessbox.certificates.keys import load_signer
    from witnessbox.certificates.policy import Policy
    from witnessbox.certificates.refusal import Refusal

    folder, signer = run_folder(run), load_signer(key)
    if is_inside(key, folder):
        raise ConfigError(f"{key} is inside the run, and would be handed out with it. Move the key elsewhere.")
    rules = load_model(policy, Policy) if policy else Policy()
    rules = rules.model_copy(update={"name": rules.name or (storable(policy.name) if policy else "default")})
    try:
        statement = certify_run(folder, signer, rules, Allowances(allow_scripted, allow_partial))
    except Refusal as refusal:
        print(wording.joined(wording.refusal_lines(f"Not certified: {folder}", refusal.reasons)), file=sys.stderr)
        raise typer.Exit(FAILED) from None
    facts = wording.certificate_lines(statement.predicate, len(statement.subject), signer.public_key.keyid)
    print(wording.joined([f"Certified: {folder / CERTIFICATE}", *facts]))
