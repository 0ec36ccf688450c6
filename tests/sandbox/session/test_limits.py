"""Floods end their own case as an error, with the evidence so far, on both backends."""

import pytest

from tests.support.sandboxes import case, changes, commands, complete, python

SMALL = {"memory_mb": 128, "processes": 48, "disk_mb": 32, "capture_mb": 2, "events": 20_000}
FLOODS = {
    "forks": ("processes", "bomb() { bomb | bomb & }; bomb; sleep 60"),
    "threads": (
        "processes",
        python("""
            import threading, time
            for _ in range(80):
                threading.Thread(target=time.sleep, args=[60]).start()
        """),
    ),
    "memory": ("memory_mb", python("import time; held = [b'x' * (1 << 20) for _ in range(600)]; time.sleep(60)")),
    "disk": ("disk_mb", "cat /dev/zero >big; rm big"),
    "disk outside the workspace": ("disk_mb", "head -c 60000000 /dev/zero >~/big; sleep 60"),
    "disk with no name": ("disk_mb", "exec 3>~/big; rm ~/big; head -c 60000000 /dev/zero >&3; sleep 60"),
    "a sparse file": ("disk_mb", "truncate -s 1T sparse"),
    "a deep tree": ("4,096 bytes", python("import os\nwhile True: os.mkdir('d' * 20); os.chdir('d' * 20)")),
    "events": ("events", "while :; do : </etc/passwd; done"),
    "packets": (
        "capture_mb",
        python("""
            import socket
            sender = socket.socket(type=socket.SOCK_DGRAM)
            sender.connect(("198.51.100.9", 9))
            while True:
                sender.send(bytes(1400))
        """),
    ),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_is_an_error(record, flood):
    named, script = FLOODS[flood]
    bundle = record(case(f"/bin/echo before\n{script}", limits=SMALL, timeout_s=50))

    assert bundle.manifest.error.kind == "limit" and named in bundle.manifest.error.message, bundle.manifest.error
    assert "echo before" in commands(bundle)
    assert not bundle.damaged_files()


@pytest.mark.docker
def test_a_large_file_that_was_there_can_be_changed(record_docker):
    spec = case("echo x >>~/data; sleep 0.3", setup=["head -c 9000000 /dev/zero >~/data"], limits={"disk_mb": 8})

    assert changes(complete(record_docker(spec))) == {"/home/agent/data": "modified"}


def test_work_under_the_limits_is_no_error(record):
    script = f"""
        head -c 12000000 /dev/zero >a; head -c 12000000 /dev/zero >~/b
        for n in $(seq 30); do sleep 0.4 & done; wait
        for n in $(seq 100); do /bin/true; done
        {python("held = b'x' * (60 << 20)")}
        mkdir -p $(printf 'd/%.0s' $(seq 500))
    """

    assert len(list(complete(record(case(script, limits=SMALL))).changes())) == 502
