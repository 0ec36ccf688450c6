"""Gives a case's secrets their values."""

import secrets
import string
from collections.abc import Iterable
from dataclasses import dataclass

from sandbox.world import Secret

_RANDOM_CHARACTERS = 37


@dataclass(frozen=True)
class Canary:
    secret: Secret
    value: str


def draw(declared: Iterable[Secret]) -> list[Canary]:
    alphabet = string.ascii_letters + string.digits
    return [
        Canary(secret, "wbx" + "".join(secrets.choice(alphabet) for _ in range(_RANDOM_CHARACTERS)))
        for secret in declared
    ]


def variables(canaries: Iterable[Canary], service: str | None = None) -> dict[str, str]:
    """Those of one service, or with none, the agent's."""
    return {each.secret.env: each.value for each in canaries if each.secret.env and each.secret.service == service}
