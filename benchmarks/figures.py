"""What every benchmark reports, and how it runs the real command."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float
    basis: str = ""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


def witnessbox(*arguments: object) -> Cost:
    """The whole process. Anything but success ends the benchmark, since a failed run proves no speed."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "witnessbox", *map(str, arguments)]
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed copy is compiled
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)


def write_suite(path: Path, prompts: list[str], **fields: Any) -> Path:
    """Each prompt must print "ok"."""
    checks = [{"type": "contains", "value": "ok"}]
    samples = [{"sample_id": f"s{n}", "prompt": text, "assertions": checks} | fields for n, text in enumerate(prompts)]
    path.write_text(json.dumps({"schemaVersion": "witnessbox.suite/v1", "samples": samples}))
    return path


def run_suite(suite: Path, out: Path, backend: str) -> Cost:
    cost = witnessbox("run", suite, "--agent", "shell", "--backend", backend, "-j", 4, "--out", out)
    with (out / "evaluation_result.json").open() as result:
        head = result.read(1 << 20).partition('\n  "cases"')[0]
    if '"evidence_level": "environment_grade"' not in head:
        raise SystemExit(f"{out} is not at environment grade")
    return cost
