"""Runs a test's function beside a real Ray cluster, in namespaces that hold nothing else.

The network has only loopback, so Ray can report to nobody, and every process ends with the function.
"""

import os
import runpy
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

ADDRESS = "127.0.0.1:6379"
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
}


def run_isolated(function, folder):
    user = ["--map-root-user"] if os.getuid() else []
    namespaces = ["unshare", *user, "--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"]
    command = [sys.executable, "-m", __name__, function.__code__.co_filename, function.__name__, str(folder)]
    root = Path(__file__).parents[2]
    # pytest's own folders are too long for the names of Ray's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        own = {"RAY_TMPDIR": scratch, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        # A shell is process 1, to reap what a killed node leaves.
        shell = ["sh", "-c", '"$@"; exit $?', "sh"]
        env = os.environ | _QUIET | own
        done = subprocess.run([*namespaces, *shell, *command], cwd=root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def start_head():
    _start("--head", "--port=6379", "--num-cpus=0", "--include-dashboard=false")


def start_node(cpus, hidden, env):
    """A node that sees an empty folder in place of ``hidden``, as if it were on another machine."""
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(hidden)]
    return _start(f"--address={ADDRESS}", f"--num-cpus={cpus}", wrapper=hide, env=env)


def kill_node(node):
    """As a power cut would: everything on it, at once."""
    for process in [psutil.Process(node.pid), *psutil.Process(node.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)


def _start(*options, wrapper=(), env=None):
    common = ["--block", "--disable-usage-stats", "--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]
    node = subprocess.Popen(
        [*wrapper, sys.executable, "-m", "ray.scripts.scripts", "start", *common, *options],
        env=os.environ | (env or {}) | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert any("Ray runtime started" in line for line in node.stdout), "Ray did not start"
    return node


def _enter(file, name, folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    assert list(psutil.net_if_addrs()) == ["lo"]
    runpy.run_path(file)[name](Path(folder))


if __name__ == "__main__":
    _enter(*sys.argv[1:])
