import subprocess

import docker
import pytest

from sandbox.archives import pack_folder

_PACKAGES = ("redis-server", "redis-tools", "libjemalloc2", "liblzf1", "libatomic1")
_INSTALL = "dpkg -i /srv/*.deb && mkdir /data /seeded && chown redis /data && echo from-image >/seeded/note"
# As official images do, it starts as root and becomes the server's user. The pause shows who waits for the check.
_ENTRYPOINT = 'sleep 0.3; exec setpriv --reuid redis --regid redis --clear-groups "$@"'
_CONFIG = {
    "WorkingDir": "/data",
    "Healthcheck": {"Test": ["CMD", "redis-cli", "ping"]},
    "Entrypoint": ["sh", "-c", _ENTRYPOINT, "entrypoint"],
    "Cmd": ["redis-server", "--protected-mode", "no"],
}


@pytest.fixture(scope="session")
def redis_image(record_docker, tmp_path_factory):
    """The default image with Debian's Redis, which the host's apt downloads. One layer is far quicker than a build."""
    folder, name = tmp_path_factory.mktemp("redis"), "witnessbox-test-redis"
    subprocess.run(["apt-get", "-qq", "download", *_PACKAGES], cwd=folder, check=True, capture_output=True)
    client = docker.from_env()
    container = client.containers.create("witnessbox:default", ["sh", "-c", _INSTALL], network_mode="none")
    try:
        container.put_archive("/srv", pack_folder(folder))
        container.start()
        assert container.wait()["StatusCode"] == 0, container.logs()
        image = container.commit(name, conf=_CONFIG)
    finally:
        container.remove(force=True)
    yield name
    image.remove(force=True)
    client.close()
