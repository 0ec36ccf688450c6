"""``witnessbox verify``"""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from witnessbox.cli.status import FAILED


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
    from witnessbox.certificates.keys import load_public_key
    from witnessbox.certificates.verifying import verify_run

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
