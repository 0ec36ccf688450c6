"""What a backend offers: a sandbox with the recorder running in it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from sandbox.agents.base import Package
from sandbox.case import CaseSpec

TMPFS_SLACK_MB = 64
"""A sized mount is this much larger than the case's limit, so that the recorder sees the case reach it."""


class BackendLost(Exception):
    """The backend itself is gone, so no other case can run either."""


class SandboxFailed(Exception):
    """This sandbox could not be started, or it broke."""


class Transport(Protocol):
    """The recorder's standard input and output."""

    def read(self) -> bytes:
        """Empty once the recorder has gone."""

    def write(self, data: bytes) -> None: ...

    def cut(self) -> None:
        """End the sandbox, from any thread. Whatever is blocked in ``read`` or ``write`` returns."""

    def last_words(self) -> str:
        """What the recorder wrote to its standard error."""


@dataclass(frozen=True)
class Image:
    name: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class Box:
    transport: Transport
    image: Image
    env: Mapping[str, str]
    """The image's own variables."""
    workspace: str
    sized_mounts: tuple[str, ...]
    own_users: bool
    """Whether it has a user namespace, in which the kernel counts its processes apart from all others."""
    user: str = "root"
    """The image's own user."""
    one_user: bool = False
    """Whether it has a single user id, so that root can give nothing away."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def prepare(self, package: Package | None, cases: list[CaseSpec]) -> list[str]:
        """Build or fetch all that these need. Raises ``ConfigError`` if it cannot.

        A task whose own image is missing stops no other, so the reason is returned instead.
        """

    def default_image(self) -> Image: ...

    def start(self, case: CaseSpec, package: Package | None) -> AbstractContextManager[Box]:
        """Safe to call from several threads. Nothing of the sandbox outlasts the block."""

    def close(self) -> None: ...
