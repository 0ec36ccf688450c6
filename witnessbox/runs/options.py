"""What a person asks of a run, apart from the suite and the folder."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

StrPath = str | os.PathLike[str]

DEFAULT_JOBS = 4
BACKENDS = ("docker", "local")


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    """Settings that running and grading share. They are named after the command-line flags."""

    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    jobs: int | None = None
    judge: str | None = None
    no_judge: bool = False
    patterns: Sequence[StrPath] = ()
    skill: StrPath | None = None
    allow_private: bool = False
    mcp_config: StrPath | None = None
    mcp_consent: Callable[[str], bool] = lambda question: False

    def problems(self) -> list[str]:
        problems = []
        if self.jobs is not None and self.jobs < 1:
            problems.append(f"-j {self.jobs}: give 1 or more.")
        if self.judge and self.no_judge:
            problems.append("--judge and --no-judge contradict each other. Drop one.")
        return problems


@dataclass(frozen=True, kw_only=True)
class RunOptions(SuiteOptions):
    agents: Sequence[str]
    models: Sequence[str] = ()
    repeat: int = 1
    resume: bool = False
    backend: str | None = None
    image: str | None = None
    max_cost: float | None = None
    prices: StrPath | None = None
    ray: str | None = None

    def problems(self) -> list[str]:
        problems = super().problems()
        if not self.agents:
            problems.append("--agent is missing. Name one, such as claude-code, builtin or shell.")
        if self.repeat < 1:
            problems.append(f"--repeat {self.repeat}: give 1 or more.")
        if self.backend not in (None, *BACKENDS):
            problems.append(f"--backend {self.backend}: choose {' or '.join(BACKENDS)}.")
        if self.max_cost is not None and not 0 < self.max_cost < math.inf:
            problems.append(f"--max-cost {self.max_cost:g}: give an amount in US dollars, above 0.")
        return problems


@dataclass(frozen=True, kw_only=True)
class RegradeOptions(SuiteOptions):
    run: StrPath | None = None
    transcripts: Sequence[StrPath] = ()

    def problems(self) -> list[str]:
        problems = super().problems()
        if (self.run is None) == (not self.transcripts):
            problems.append("Give either the folder of a run or --transcripts FILE, to say what is to be graded.")
        return problems
