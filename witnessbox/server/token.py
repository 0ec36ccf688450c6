"""The bearer token that a request must carry."""

import hashlib
import hmac
import os
import re
from pathlib import Path
from typing import Final

from witnessbox.core.config.documents import read_text
from witnessbox.core.errors import ConfigError

VARIABLE: Final = "WITNESSBOX_TOKEN"
_FIT: Final = re.compile(r"[!-~]{16,1024}")


class Token:
    """Only a digest is kept, so that nothing can print the token, and a comparison shows nothing of its length."""

    def __init__(self, value: str) -> None:
        self._digest = _digest(value)

    def admits(self, authorization: str | None) -> bool:
        scheme, _, given = (authorization or "").partition(" ")
        return hmac.compare_digest(_digest(given.strip()), self._digest) and scheme.lower() == "bearer"


def read_token(file: Path | None) -> Token:
    """It is never a flag's value, which other users of the machine could read."""
    # Taken out of the environment, so that no program started from here inherits it.
    inherited = os.environ.pop(VARIABLE, "")
    value = (read_text(file) if file else inherited).strip()
    advice = f"Make one with `export {VARIABLE}=$(openssl rand -hex 32)`, or give --token-file."
    if not value:
        raise ConfigError(f"{f'{file}: the file is empty' if file else 'A bearer token is needed'}. {advice}")
    if not _FIT.fullmatch(value):
        raise ConfigError(f"{file or VARIABLE}: a token is 16 to 1,024 ASCII characters, with no spaces. {advice}")
    return Token(value)


def _digest(value: str) -> bytes:
    return hashlib.sha256(value.encode()).digest()
