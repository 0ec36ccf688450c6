"""A node as the driver sees it."""

import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sandbox.harness import Interrupted
from tracer.bundle import Bundle
from tracer.errors import ConfigError
from witnessbox.runs.cluster.node import Node, Parcel

_POLL_S = 0.2
_SPARE_THREADS = 2


class NodeFailed(Exception):
    """The node, or our process on it, cannot go on. Another node may do better."""


@dataclass(frozen=True)
class Machine:
    node_id: str
    label: str
    cpus: int


def live_machines() -> list[Machine]:
    """A node with no CPUs, as a head node often is, has asked for no work."""
    machines = (
        Machine(node["NodeID"], f"{node['NodeManagerAddress']} ({node['NodeID'][:6]})", int(cpus))
        for node in ray.nodes()  # type: ignore[no-untyped-call, unused-ignore]
        if node["Alive"] and (cpus := node["Resources"].get("CPU", 0)) >= 1
    )
    return sorted(machines, key=lambda machine: machine.label)


class Member:
    def __init__(self, machine: Machine, slots: int, stopping: threading.Event) -> None:
        self.machine = machine
        self.slots = slots
        self.busy = 0
        self._stopping = stopping
        # The sandboxes do the work, outside Ray, so the actor itself reserves nothing.
        self._actor: Any = (
            ray.remote(Node)
            .options(
                num_cpus=0,
                max_concurrency=slots + _SPARE_THREADS,
                scheduling_strategy=NodeAffinitySchedulingStrategy(machine.node_id, soft=False),
            )
            .remote()
        )

    def send(self, method: str, *args: object) -> Any:
        return getattr(self._actor, method).remote(*args)

    def wait(self, reply: Any) -> Any:
        while not self._stopping.is_set():
            try:
                return ray.get(reply, timeout=_POLL_S)
            except GetTimeoutError:
                continue
            except RayTaskError as error:
                raise NodeFailed(str(error.cause) or type(error.cause).__name__) from error
            except RayError as error:
                is_bare = "No module named" in str(error)
                raise NodeFailed("witnessbox is not installed there." if is_bare else "it was lost.") from error
        raise Interrupted

    def call(self, method: str, *args: object) -> Any:
        return self.wait(self.send(method, *args))

    def receive(self, parcel: Parcel, folder: Path) -> Bundle:
        """Write the bundle that starts with this parcel, in place of whatever an earlier attempt left."""
        shutil.rmtree(folder, ignore_errors=True)
        while True:
            for name, content in parcel.pieces:
                if name.startswith("/") or ".." in PurePosixPath(name).parts:
                    raise NodeFailed("it sent a file that is outside its bundle.")
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("ab") as file:
                    file.write(content)
            if parcel.rest is None:
                break
            parcel = self.call("fetch", parcel.rest)
        with suppress(ConfigError):
            if not (bundle := Bundle(folder)).damaged_files():
                return bundle
        raise NodeFailed("its evidence arrived damaged.")

    def kill(self) -> None:
        """Its sandboxes end with it, since their channels close."""
        with suppress(RayError):
            ray.kill(self._actor)
