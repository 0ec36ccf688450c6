"""Builds with BuildKit, through Docker's buildx program."""

import os
import shutil
import subprocess
from functools import cache

from sandbox.case import ImageBuild
from witnessbox.core.text import decode

NO_BUILDX = "needs BuildKit; install Docker's buildx"


@cache
def find_buildx() -> tuple[str, ...] | None:
    """The command, if it is installed: alone, or as a plugin of `docker`."""
    if shutil.which("docker-buildx"):
        return ("docker-buildx",)
    plugin = ("docker", "buildx")
    if shutil.which("docker") and not subprocess.run([*plugin, "version"], capture_output=True, check=False).returncode:
        return plugin
    return None


def build_with_buildx(name: str, build: ImageBuild, endpoint: str, network: str) -> str | None:
    """Why it failed, or None."""
    if not (buildx := find_buildx()):
        return f"It {NO_BUILDX}."
    options = {"builder": "default", "progress": "plain", "tag": name, "file": build.dockerfile, "network": network}
    command = [*buildx, "build", *(f"--{option}={value}" for option, value in options.items())]
    command += [f"--build-arg={argument}={value}" for argument, value in build.arguments.items()]
    if build.target:
        command.append(f"--target={build.target}")
    try:
        done = subprocess.run(
            [*command, "-"],
            input=build.context,
            capture_output=True,
            env=os.environ | {"DOCKER_HOST": endpoint},
            timeout=build.timeout_s,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"It took more than {build.timeout_s:g} s."
    return decode(done.stderr) if done.returncode else None
