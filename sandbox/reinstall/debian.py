"""Debian packages that the agent installed."""

import re

from sandbox.reinstall.plan import Plan, Source, Step

_FILE_LIST = re.compile(r"/var/lib/dpkg/info/([a-z0-9][a-z0-9.+-]*(?::[a-z0-9]+)?)\.list")


def plan_debian(source: Source, plan: Plan) -> None:
    names = sorted(match[1] for path in source.files if (match := _FILE_LIST.fullmatch(path)) and source.is_added(path))
    if names and source.reaches("apt"):
        install = f"DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends {' '.join(names)}"
        plan.steps.append(Step(f"apt-get update -qq; {install}", as_root=True))
