"""What a backend offers: a sandbox with the recorder running in it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from sandbox.agents.base import Package
from sandbox.case import CaseSpec

DEFAULT_IMAGE_FOLDER = Path(__file__).parents[2] / "images" / "default"
"""Found by its place and not imported, so that a user's own ``images.py`` cannot be taken for it."""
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

    def kill(self) -> None:
        """End the sandbox, from any thread. Whatever is blocked in ``read`` or ``write`` returns."""

    def stderr(self) -> str:
        """What the recorder wrote to its standard error."""


@dataclass(frozen=True)
class Image:
    """The image that a sandbox runs. A backend without images leaves both fields empty."""

    name: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class ImageDefaults:
    """What a container of an image runs unless it is told otherwise."""

    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    health_check: tuple[str, ...] = ()
    """As Docker stores it: CMD and the arguments, CMD-SHELL and the text, or NONE."""
    folder: str = "/"


@dataclass(frozen=True)
class SandboxHandle:
    """A running sandbox: the channel to its recorder, and what the session must know of it."""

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
    defaults: ImageDefaults = ImageDefaults()


class Backend(ABC):
    """Makes sandboxes, each with the recorder running as its first process."""

    name: ClassVar[str]

    @abstractmethod
    def __init__(self, image: str | None, notify: Callable[[str], None]) -> None:
        """``image`` is for the cases that name none. ``notify`` tells the user of a slow step.

        Raises ``BackendLost`` if what makes the sandboxes does not answer.
        """

    @abstractmethod
    def prepare(self, package: Package | None, cases: list[CaseSpec]) -> list[str]:
        """Build or fetch all that these need. Raises ``ConfigError`` if it cannot.

        A task whose own image is missing stops no other, so the reason is returned instead.
        """

    @abstractmethod
    def default_image(self) -> Image:
        """The image of the cases that name none."""

    @abstractmethod
    def volumes(self, names: Collection[str]) -> AbstractContextManager[Mapping[str, str]]:
        """New, empty volumes for sandboxes to share, each with the backend's name for it."""

    @abstractmethod
    def start(
        self, case: CaseSpec, package: Package | None, volumes: Mapping[str, str] | None = None
    ) -> AbstractContextManager[SandboxHandle]:
        """Safe to call from several threads. Nothing of the sandbox outlasts the block.

        A volume of the world's that is not in ``volumes`` is the sandbox's own.
        """

    @abstractmethod
    def close(self) -> None:
        """Release whatever the backend still holds."""
