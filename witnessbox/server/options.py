"""What the person who starts the server decides. No request can change any of it."""

import math
from dataclasses import dataclass
from pathlib import Path

from witnessbox.runs.options import RunOptions


@dataclass(frozen=True, kw_only=True)
class ServeOptions(RunOptions):
    out: Path
    host: str
    port: int
    token_file: Path | None
    timeout_s: float
    default_sample: str | None
    target_id: str

    def problems(self) -> list[str]:
        problems = super().problems()
        if not 0 <= self.port <= 65535:
            problems.append(f"--port {self.port}: give 1 to 65535, or 0 for any free port.")
        if not self.host.strip():
            problems.append("--host is empty. Give an address of this machine, such as 127.0.0.1.")
        if not 0 < self.timeout_s < math.inf:
            problems.append(f"--timeout {self.timeout_s:g}: give a number of seconds, above 0.")
        if not self.target_id.strip():
            problems.append("--target-id is empty. Give the id under which AgentBeat knows this target.")
        return problems
