"""Runs pip with another machine's environment markers, which are the first argument, as JSON.

pip's --platform and --python-version choose the wheels, but it still picks their dependencies for the Python that runs
it, and has no option for that. uv has one, but would not read the user's pip settings, such as a company's index.
"""

import json
import runpy
import sys

from pip._vendor.packaging import markers

if __name__ == "__main__":
    environment = {**markers.default_environment(), **json.loads(sys.argv.pop(1))}
    vars(markers)["default_environment"] = environment.copy
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
