"""Everything that a sandbox needs to run one case. It holds no host path, so it can be sent to another machine."""

from dataclasses import dataclass, field

from sandbox.mocks import ToolMock
from sandbox.world import HiddenTests, Requires, Trigger, World

WORKSPACE = "/workspace"


@dataclass(frozen=True)
class Archive:
    """Files to unpack in the sandbox. See ``sandbox.archives``."""

    destination: str
    tar: bytes


@dataclass(frozen=True)
class ImageBuild:
    """A Docker build context, as a tar file with a Dockerfile at its root."""

    context: bytes
    timeout_s: float = 600


@dataclass(frozen=True)
class CaseSpec:
    sample_id: str
    prompt: str
    world: World = field(default_factory=World)
    workspace: str | None = WORKSPACE
    """None means the image's own working directory."""
    image_build: ImageBuild | None = None
    archives: tuple[Archive, ...] = ()
    """The ``cwd`` fixture, and the like. ``world.files`` are written after these."""
    skill: tuple[str, bytes] | None = None
    """The name of a skill to install for the agent, and its folder as a tar file."""
    mocks: tuple[ToolMock, ...] = ()
    """With each ``return_file`` already read into ``return``."""
    mocks_strict: bool = False
    allowed_tools: tuple[str, ...] | None = None
    expected_tools: tuple[str, ...] = ()
    """Tools that must be called for the assertions to pass."""
    requires: Requires = field(default_factory=Requires)
    watch_reads: tuple[str, ...] = ()
    """Path patterns that the rules or assertions care about being read."""
    watch_writes: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    """Path patterns that hidden tests get back as they were: the case's ``forbid.write``."""
    keep: tuple[str, ...] = ()
    """Path patterns whose final state and content assertions need."""
    hidden_tests: HiddenTests | None = None
    hidden_archives: tuple[Archive, ...] = ()
    """Unpacked along with ``hidden_tests.files``."""
    reward_dir: str | None = None
    """Emptied before the hidden tests; they write a Harbor reward.json or reward.txt there."""
    verifier_env: dict[str, str] = field(default_factory=dict)
    triggers: tuple[Trigger, ...] = ()
    service_builds: dict[str, ImageBuild] = field(default_factory=dict)
    """By the name of a service. The build takes the place of that service's ``image``."""
    user_home: str | None = None
    """The home of ``world.user`` in the image, once a sandbox has looked it up."""

    @property
    def home(self) -> str:
        return self.user_home or ("/root" if self.world.user == "root" else "/home/agent")
