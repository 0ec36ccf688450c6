"""Finds what one process has made in Docker."""

import docker

OWNER = "witnessbox.owner"


def owned_by(process):
    """Its containers, networks and volumes."""
    with docker.APIClient(**docker.utils.kwargs_from_env(), version="auto") as client:
        labelled = {"filters": {"label": OWNER}}
        volumes = client.volumes(**labelled)["Volumes"] or []
        found = [*client.containers(all=True, **labelled), *client.networks(**labelled), *volumes]
    return [one for one in found if one["Labels"][OWNER].split(":")[-2] == str(process.pid)]
