"""``python -m witnessbox``, which behaves as the ``witnessbox`` command does."""

import sys
from pathlib import Path

# Python puts the current folder first. It may hold a stranger's suite, or a grader.py of the user's own.
if not sys.flags.safe_path and Path(sys.path[0]).resolve() != Path(__file__).resolve().parents[1]:
    del sys.path[0]

from witnessbox.cli import main

main()
