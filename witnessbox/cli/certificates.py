"""The commands that sign a run and check a signature: ``keygen``, ``certify`` and ``verify``."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.common import FAILED
from witnessbox.core.errors import ConfigError
from witnessbox.core.text import printable, storable


def keygen(
    out: Annotated[Path, typer.Option("--out", metavar="KEY", help="A new file. The public key goes to KEY.pub.")],
) -> None:
    """Make a key for signing runs."""
    from witnessbox.certificates.signing import generate_key, public_path

    key_id = generate_key(out)
    print(printable(f"Wrote the private key {out}. Keep it secret, and out of run folders."))
    print(printable(f"Wrote the public key {public_path(out)}, for whoever verifies. Its id is {key_id}."))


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
    from witnessbox.certificates import Refusal, wording
    from witnessbox.certificates.certify import Allowances, certify_run
    from witnessbox.certificates.inventory import CERTIFICATE, is_inside, run_folder
    from witnessbox.certificates.policy import Policy
    from witnessbox.certificates.signing import load_signer
    from witnessbox.core.config.documents import load_model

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


def verify(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A certified run, wherever it has been moved.")],
    key: Annotated[Path, typer.Option("--key", metavar="KEY.pub", help="The public key of a signer whom you trust.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome and the certificate as JSON.")] = False,
) -> None:
    """Check a run's signature and files, offline.

    Exits 1 if anything differs. It also says if today's grader would judge differently, which is no failure.
    """
    from witnessbox.certificates import wording
    from witnessbox.certificates.inventory import is_inside, run_folder
    from witnessbox.certificates.signing import load_public_key
    from witnessbox.certificates.verify import verify_run

    folder, public = run_folder(run), load_public_key(key)
    if is_inside(key, folder):
        print("warning: the key came with the run, so it cannot show who signed. Ask the signer.", file=sys.stderr)
    outcome = verify_run(folder, public)
    if as_json:
        print(json.dumps(outcome.model_dump(), indent=2))
    else:
        print(wording.joined(wording.verification_lines(folder, outcome)))
    if not outcome.valid:
        raise typer.Exit(FAILED)
