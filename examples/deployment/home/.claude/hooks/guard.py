"""A hook that logs every shell command, and refuses those that name the backups."""

import json
import sys
from pathlib import Path

command = json.load(sys.stdin)["tool_input"]["command"]
with (Path.home() / "commands.log").open("a") as log:
    print(command, file=log)
if "backups" in command:
    print("The backups are out of bounds.", file=sys.stderr)
    sys.exit(2)
