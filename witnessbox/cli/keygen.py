"""``witnessbox keygen``"""

from pathlib import Path
from typing import Annotated

import typer

from witnessbox.display import printable


def keygen(
    out: Annotated[Path, typer.Option("--out", metavar="KEY", help="A new file. The public key goes to KEY.pub.")],
) -> None:
    """Make a key for signing runs."""
    from witnessbox.certificates.keys import generate_key, public_path

    key_id = generate_key(out)
    print(printable(f"Wrote the private key {out}. Keep it secret, and out of run folders."))
    print(printable(f"Wrote the public key {public_path(out)}, for whoever verifies. Its id is {key_id}."))
