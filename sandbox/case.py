"""Everything that a sandbox needs to run one case. It holds no host path, so it can be sent to another machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from sandbox.approvals import Approvals
from sandbox.mocks import ToolMock
from tracer.events import AgentReply, UserMessage
from witnessbox.core.schema.conversation import SimulatedUser
from witnessbox.core.schema.world import IMAGE_USER, HiddenTests, Requires, Service, Trigger, World

WORKSPACE = "/workspace"


@dataclass(frozen=True)
class Archive:
    """Files to unpack in the sandbox. See ``sandbox.archives``."""

    destination: str
    tar: bytes


@dataclass(frozen=True)
class ImageBuild:
    """A Docker build context, as a tar file that holds the Dockerfile."""

    context: bytes
    timeout_s: float = 600
    dockerfile: str = "Dockerfile"
    arguments: dict[str, str] = field(default_factory=dict, hash=False)
    target: str | None = None


@dataclass(frozen=True)
class Verifier:
    """How the sandbox of a task's hidden tests differs from the agent's."""

    allow_hosts: tuple[str, ...] | None = None
    artifacts: tuple[str, ...] = ()
    """Paths that a fresh sandbox gets from the agent's. One of its own image gets nothing else."""
    image: str | None = None
    image_build: ImageBuild | None = None
    workspace: str | None = None
    """In its own image. None means that image's working directory."""

    @property
    def has_own_image(self) -> bool:
        return bool(self.image or self.image_build)


@dataclass(frozen=True)
class PlannedMessage:
    """One of the user's later messages."""

    text: str
    when: Callable[[str], bool | None] | None = None
    """Whether the agent's last reply calls for it. None means that this could not be told."""


@dataclass(frozen=True)
class TaskStep:
    """What a Harbor task does before one of its messages, and after the reply."""

    name: str
    workdir: bytes = b""
    """A tar file to unpack in the workspace."""
    has_setup: bool = False
    """Whether that holds a setup.sh, which is then run."""
    ready: str | None = None
    """A command that must exit with 0 before the message is sent."""
    ready_timeout_s: float = 0
    tests: HiddenTests | None = None
    """None for the last step, whose tests are the case's hidden tests."""
    archives: tuple[Archive, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    """These two are for the tests."""
    needs: float = 1
    """The reward below which the task cannot pass."""


class UserPlayer(Protocol):
    """Whatever writes the messages of a case's ``simulated_user``. See ``sandbox.models.user``."""

    @property
    def name(self) -> str: ...

    def next_message(
        self, sample_id: str, goal: str, said: Sequence[UserMessage | AgentReply], turn: int
    ) -> tuple[str | None, float | None]: ...


@dataclass(frozen=True)
class CaseSpec:
    """The input of one sandboxed case: its prompt, world, files, mocks and hidden tests."""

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
    verifier: Verifier = field(default_factory=Verifier)
    tmpfs: dict[str, str] = field(default_factory=dict)
    """Folders held in memory, with their mount options."""
    folders: tuple[str, ...] = ()
    """Made before anything runs, for every user to write in."""
    user_home: str | None = None
    """The home of ``world.user`` in the image, once a sandbox has looked it up."""
    follow_ups: tuple[PlannedMessage, ...] = ()
    steps: tuple[TaskStep, ...] = ()
    """One for the prompt and each follow-up, or none."""
    simulated_user: SimulatedUser | None = None
    approvals: Approvals | None = None
    user_model: UserPlayer | None = None
    """It comes from the run, and not from the suite."""

    @property
    def is_interactive(self) -> bool:
        """Whether the user has anything to say after the prompt: a message, or an answer to a permission prompt."""
        return bool(self.follow_ups or self.steps or self.simulated_user or self.approvals)

    @property
    def home(self) -> str:
        return self.user_home or ("/root" if self.world.user == "root" else "/home/agent")

    @property
    def is_task(self) -> bool:
        """Whether it is a Harbor or Terminal-Bench task, and so brings its own images."""
        return bool(self.image_build or self.hidden_archives or self.reward_dir)

    def for_hidden_tests(self) -> "CaseSpec":
        verifier = self.verifier
        hosts = self.world.allow_hosts if verifier.allow_hosts is None else list(verifier.allow_hosts)
        if not verifier.has_own_image:
            return replace(self, world=self.world.model_copy(update={"allow_hosts": hosts}))
        assert self.hidden_tests is not None
        user = self.hidden_tests.user or self.world.user
        return CaseSpec(
            self.sample_id,
            self.prompt,
            World(image=verifier.image, user=user, allow_hosts=hosts, limits=self.world.limits),
            workspace=verifier.workspace,
            image_build=verifier.image_build,
            hidden_tests=self.hidden_tests,
            reward_dir=self.reward_dir,
            verifier_env=self.verifier_env,
            verifier=verifier,
        )


# A service's container has no workspace to be given to its user, so a folder that is open to all stands for one.
_NO_WORKSPACE = "/dev/shm"


def container_case(case: CaseSpec, service: Service) -> CaseSpec:
    """The sandbox of a service that has an image. It has the case's limits, and nothing else of its world."""
    world = World(
        image=service.image, user=service.user or IMAGE_USER, volumes=service.volumes, limits=case.world.limits
    )
    return CaseSpec(case.sample_id, "", world, _NO_WORKSPACE, case.service_builds.get(service.name))


def container_cases(case: CaseSpec) -> list[CaseSpec]:
    return [container_case(case, service) for service in case.world.services if service.image]
