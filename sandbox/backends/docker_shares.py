"""The volumes that the containers of one case share. They go with the case, even if witnessbox is killed."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

from sandbox.backends.attach import Attachment
from sandbox.backends.engine import Engine
from sandbox.backends.owner import OWNER_LABEL

# The other containers end at the same moment, and Docker removes no volume that one of them still has.
_KEEPER = ["sh", "-c", "cat; sleep 10"]


@contextmanager
def shared_volumes(engine: Engine, image: str, names: Collection[str]) -> Iterator[dict[str, str]]:
    """Docker's name for each. They are the unnamed volumes of a container that lives as long as its standard input."""
    targets = {f"/volumes/{number}": name for number, name in enumerate(sorted(names))}
    options = {"Labels": {OWNER_LABEL: engine.owner}}
    settings = {
        "Image": image,
        "Cmd": _KEEPER,
        "NetworkDisabled": True,
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin"), True),
        "HostConfig": {
            "AutoRemove": True,
            "NetworkMode": "none",
            "LogConfig": {"Type": "none"},
            "CapDrop": ["ALL"],
            "Mounts": [{"Type": "volume", "Target": target, "VolumeOptions": options} for target in targets],
        },
    }
    with engine.container(settings) as keeper:
        attached = engine.api.attach_socket(keeper, {"stdin": 1, "stdout": 1, "stream": 1})
        with closing(Attachment(attached)):
            engine.api.start(keeper)
            mounts = engine.api.inspect_container(keeper)["Mounts"]
            yield {targets[mount["Destination"]]: mount["Name"] for mount in mounts}
