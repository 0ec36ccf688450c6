"""Runs cases on this machine."""

from sandbox.backends import choose_backend
from sandbox.harness import Harness
from sandbox.models import RunBudget
from witnessbox.options import DEFAULT_JOBS, SandboxOptions
from witnessbox.runs.progress import Progress


class LocalExecutor(Harness):
    """A harness that is set up from a command's options."""

    def __init__(self, options: SandboxOptions, budget: RunBudget | None, progress: Progress) -> None:
        backend = choose_backend(options.backend, image=options.image, notify=progress.notice)
        super().__init__(backend, allow_private=options.allow_private, run_budget=budget)
        self._slots = options.jobs or DEFAULT_JOBS

    def slots(self) -> int:
        return self._slots
