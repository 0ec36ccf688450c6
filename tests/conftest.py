import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own."""

    def run(*args, cwd=None, env=None):
        command = [sys.executable, "-m", "witnessbox", *map(str, args)]
        return subprocess.run(
            command, cwd=cwd, env=os.environ | (env or {}), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    return run
