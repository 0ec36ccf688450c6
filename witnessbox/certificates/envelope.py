"""``certificate.json``: a statement in a DSSE envelope."""

import json
from pathlib import Path
from typing import Final

from pydantic import ValidationError
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import Key, Signer

from tracer.documents import read_bytes
from tracer.errors import ConfigError
from witnessbox.certificates.refusal import Refusal
from witnessbox.certificates.statement import PREDICATE_TYPE, Statement

PAYLOAD_TYPE: Final = "application/vnd.in-toto+json"
_MAX_BYTES: Final = 512 * 2**20


def seal(statement: Statement, signer: Signer) -> str:
    """It has no white space, so there is no byte in it that could change without effect."""
    envelope = Envelope(statement.model_dump_json(by_alias=True).encode(), PAYLOAD_TYPE, {})
    envelope.sign(signer)
    return json.dumps(envelope.to_dict(), separators=(",", ":"))


def unseal(path: Path, key: Key) -> Statement:
    """The statement that this key signed. Nothing of it is parsed before the signature has been checked."""
    envelope = _read_envelope(path)
    if key.keyid not in envelope.signatures:
        signers = ", ".join(str(keyid)[:16] for keyid in envelope.signatures) or "nobody"
        raise Refusal([f"{path} is not signed with this key, {key.keyid[:16]}. It claims to be signed by {signers}."])
    try:
        envelope.verify([key], threshold=1)
    except VerificationError:
        raise Refusal([f"The signature does not match: {path} was changed after it was signed."]) from None
    try:
        document = json.loads(envelope.payload) if envelope.payload_type == PAYLOAD_TYPE else None
        found = document.get("predicateType") if isinstance(document, dict) else envelope.payload_type
        if found != PREDICATE_TYPE:
            raise Refusal([f"{path} holds {found!r}, not {PREDICATE_TYPE}. If a later witnessbox made it, upgrade."])
        return Statement.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "subject"
        cause = first["msg"].removeprefix("Value error, ")
        raise Refusal([f"{path} is signed, but its statement is not valid: {place}: {cause}."]) from None
    except (ValueError, RecursionError):
        raise Refusal([f"{path} is signed, but its statement is not JSON."]) from None


def _read_envelope(path: Path) -> Envelope:
    try:
        text = read_bytes(path, _MAX_BYTES)
        # from_dict takes its argument apart, so the text is parsed twice.
        envelope = Envelope.from_dict(json.loads(text))
        # Base64 has spare bits and a second alphabet, in which a byte could otherwise change unnoticed.
        if envelope.to_dict() == json.loads(text) and isinstance(envelope.payload_type, str):
            envelope.payload_type.encode()
            return envelope
    except ConfigError as error:
        raise Refusal([str(error)]) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise Refusal([f"{path} is damaged, or is not a DSSE envelope."])
