"""Runs cases on a Ray cluster. Grading stays on the machine that holds the run folder."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sandbox.models import RunBudget
from witnessbox.core.errors import ConfigError
from witnessbox.options import SandboxOptions
from witnessbox.runs.progress import Progress

if TYPE_CHECKING:
    from witnessbox.runs.executors.ray.driver import Cluster

_CONNECT_S = 10
_ADVICE = "Give the address that `ray start --head` printed, such as 10.0.0.1:6379, or `auto`."


@contextmanager
def open_cluster(
    address: str, options: SandboxOptions, budget: RunBudget | None, progress: Progress
) -> Iterator["Cluster"]:
    """Joins the cluster for the length of a run."""
    if find_spec("ray") is None:
        raise ConfigError("--ray needs Ray. Install it here and on every node: pip install 'witnessbox[ray]'")
    if address != "auto":
        _check_reachable(address)
    from witnessbox.runs.executors.ray.driver import Cluster

    with ExitStack() as stack:
        stack.enter_context(_connected(address))
        cluster = Cluster(options, budget, progress)
        stack.callback(cluster.close)
        cluster.open(address)
        yield cluster


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray

    if ray.is_initialized():
        yield
        return
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ImportError) as error:
        raise ConfigError(f"--ray {address}: {str(error).strip()}\n{_ADVICE}") from error
    finally:
        # Ray's own handler would exit on the spot, with no result written.
        if threading.current_thread() is threading.main_thread() and on_terminate is not None:
            signal.signal(signal.SIGTERM, on_terminate)
    try:
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray would go on trying a dead address for minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise ConfigError(f"--ray {address}: not an address. {_ADVICE}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"--ray {address}: nothing answers there ({error}). {_ADVICE}") from None
