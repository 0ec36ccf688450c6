import subprocess

import docker
import pytest

_PACKAGES = ("redis-server", "redis-tools", "libjemalloc2", "liblzf1", "libatomic1")
_DOCKERFILE = """
FROM witnessbox:default
COPY *.deb /debs/
COPY entrypoint /
RUN dpkg -i /debs/*.deb && mkdir /data /seeded && chown redis /data && echo from-image >/seeded/note
WORKDIR /data
HEALTHCHECK CMD ["redis-cli", "ping"]
ENTRYPOINT ["sh", "/entrypoint"]
CMD ["redis-server", "--protected-mode", "no"]
"""
# As official images do, it starts as root and becomes the server's user. The pause shows who waits for the check.
_ENTRYPOINT = 'sleep 0.3; exec setpriv --reuid redis --regid redis --clear-groups "$@"'


@pytest.fixture(scope="session")
def redis_image(record_docker, tmp_path_factory):
    """The default image with Debian's Redis, which the host's apt downloads."""
    folder, name = tmp_path_factory.mktemp("redis"), "witnessbox-test-redis"
    subprocess.run(["apt-get", "-qq", "download", *_PACKAGES], cwd=folder, check=True, capture_output=True)
    (folder / "Dockerfile").write_text(_DOCKERFILE)
    (folder / "entrypoint").write_text(_ENTRYPOINT)
    client = docker.from_env()
    client.images.build(path=str(folder), tag=name, network_mode="none", forcerm=True)
    client.close()
    return name
