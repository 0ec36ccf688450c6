"""Writes suites, starts the real command in the background, and reads what it leaves."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

COMMAND = [sys.executable, "-m", "witnessbox"]
LOCAL_SHELL = ("--agent", "shell", "--backend", "local")


def sample(sample_id, prompt=None, *, says="ok", **fields):
    """A sample for the shell agent that passes, unless the prompt or ``says`` is changed."""
    assertions = [{"type": "contains", "value": says}]
    return {"sample_id": sample_id, "prompt": prompt or f"echo ok {sample_id}", "assertions": assertions} | fields


def write_suite(path, samples, **root):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"schemaVersion": "witnessbox.suite/v1", "samples": list(samples), **root}))
    return path


def result_of(out):
    return json.loads((out / "evaluation_result.json").read_text())


def verdicts(out):
    """By sample id, for a run with one case for each sample."""
    cases = result_of(out)["cases"]
    by_sample = {case["metadata"]["sample_id"]: case["metadata"]["verdict"] for case in cases}
    assert len(by_sample) == len(cases)
    return by_sample


def reasons(case):
    return " ".join(check["reason"] for check in case["assertions"] if not check["passed"])


def saved_records(out):
    """The bytes of each finished case's record, by case name."""
    return {path.stem: path.read_bytes() for path in (out / "records").glob("[!.]*.json")}


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return value


@contextmanager
def started(*args, env=None, **popen):
    """The command, running in a session of its own. It is killed on the way out if it has not ended."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | popen
    command = [*COMMAND, *map(str, args)]
    with subprocess.Popen(command, env=os.environ | (env or {}), text=True, start_new_session=True, **streams) as run:
        try:
            yield run
        finally:
            run.kill()
