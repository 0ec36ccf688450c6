"""The secrets that a bundle says were planted."""

from contextlib import suppress

from pydantic import ValidationError

from grader.secrets.needles import Canary
from tracer.bundle import Bundle


def canaries(bundle: Bundle) -> list[Canary]:
    secrets = [secret for secret in bundle.manifest.secrets if secret.value]
    paths = {secret.file for secret in secrets if secret.file}
    entries = (entry for entry in bundle.snapshot() if entry.path in paths) if paths else ()
    files: dict[str, bytes | None] = {}
    with suppress(ValidationError):  # values must be masked even if the snapshot is damaged
        files = {entry.path: bundle.blob(entry.before.sha256) for entry in entries if entry.before}
    found = []
    for secret in secrets:
        value = secret.value.encode()
        containers = [files.get(secret.file or ""), f"{secret.env}={secret.value}".encode() if secret.env else None]
        found.append(Canary(secret.name, value, tuple(text for text in containers if text and value in text)))
    return found
