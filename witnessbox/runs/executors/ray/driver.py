"""Offers a cluster's nodes to the runner as if they were one harness."""

import logging
import shutil
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sandbox.agents.base import Agent
from sandbox.backends import BackendLost
from sandbox.case import CaseSpec, container_cases
from sandbox.harness import Interrupted
from sandbox.models import Model, RunBudget
from tracer.bundle import Bundle
from tracer.manifest import Target
from witnessbox.core.errors import ConfigError, refusal
from witnessbox.options import SandboxOptions
from witnessbox.runs.executors.ray.node import Chunk, Node, NodeSettings
from witnessbox.runs.grading import write_empty_bundle
from witnessbox.runs.progress import Progress

log = logging.getLogger(__name__)

_POLL_S = 0.2
_SPARE_THREADS = 2


class NodeFailed(Exception):
    """The node, or our process on it, cannot go on. Another node may do better."""


@dataclass(frozen=True)
class Machine:
    """A node of the cluster, as Ray lists it."""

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


class Worker:
    """The driver's handle on our process on one machine."""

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

    def receive(self, chunk: Chunk, folder: Path) -> Bundle:
        """Write the bundle that starts with this chunk, in place of whatever an earlier attempt left."""
        shutil.rmtree(folder, ignore_errors=True)
        while True:
            for name, content in chunk.pieces:
                if name.startswith("/") or ".." in PurePosixPath(name).parts:
                    raise NodeFailed("it sent a file that is outside its bundle.")
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("ab") as file:
                    file.write(content)
            if chunk.rest is None:
                break
            chunk = self.call("fetch", chunk.rest)
        with suppress(ConfigError):
            if not (bundle := Bundle(folder)).damaged_files():
                return bundle
        raise NodeFailed("its evidence arrived damaged.")

    def kill(self) -> None:
        """Its sandboxes end with it, since their channels close."""
        with suppress(RayError):
            ray.kill(self._actor)


ATTEMPTS = 3
"""How often a case is started before it is an error, and how often a node is tried before it is given up."""
WAIT_FOR_A_NODE_S = 60
_LOOK_EVERY_S = 2
_CLOSE_S = 20


class Cluster:
    """The executor for a Ray cluster. It gives each case to the least busy worker, and tries again if that fails."""

    def __init__(self, options: SandboxOptions, budget: RunBudget | None, progress: Progress) -> None:
        self._options = options
        self._budget = budget
        self._progress = progress
        self._workers: list[Worker] = []
        self._joining: set[Machine] = set()
        self._failures: Counter[Machine] = Counter()
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        # What every node has been asked, for those that join later.
        self._setup_calls: list[tuple[str, tuple[object, ...]]] = []
        self._targets: dict[tuple[str, str | None], Target] = {}
        self._watcher: threading.Thread | None = None

    def open(self, address: str) -> None:
        self._workers = [self._worker_on(machine) for machine in live_machines()]
        if not self._workers:
            raise ConfigError(f"--ray {address}: no node has a CPU. Add one with `ray start --address`.")
        backends = set(self._ask_all("open", self._settings(self._options.backend)))
        if len(backends) > 1:
            raise ConfigError("--ray: only some nodes have Docker. Give --backend, to say which are to be used.")
        self._setup_calls = [("open", (self._settings(backends.pop()),))]

    def prepare(self, agent: Agent, cases: Sequence[CaseSpec]) -> None:
        # Only the images matter, and fixtures can be large.
        images = {_images_of(spec): spec for spec in cases}
        self._ask_all("prepare", agent, list(images.values()))

    def target(self, agent: Agent, model: Model | None) -> Target:
        target: Target = self._ask_all("target", agent, model)[0]
        self._targets[agent.name, model.name if model else None] = target
        return target

    def slots(self) -> int:
        """Never zero, so that a case waits for a node to come back."""
        if self._watcher is None:
            nodes = len(self._workers)
            self._progress.notice("Using 1 Ray node." if nodes == 1 else f"Using {nodes} Ray nodes.")
            self._watcher = threading.Thread(target=self._watch, daemon=True)
            self._watcher.start()
        with self._changed:
            return max(1, sum(worker.slots for worker in self._workers))

    def run_case(self, spec: CaseSpec, agent: Agent, model: Model | None, folder: Path) -> Bundle:
        for _ in range(ATTEMPTS):
            worker = self._take_slot()
            log.debug("Sending %s to node %s", spec.sample_id, worker.machine.label)
            try:
                spent = self._budget.spent_usd if self._budget else 0.0
                chunk, cost_usd = worker.call("run_case", spec, agent, model, spent)
                if self._budget:
                    self._budget.spend(cost_usd)
                return worker.receive(chunk, folder)
            except NodeFailed as failure:
                log.debug("Node %s failed", worker.machine.label, exc_info=True)
                self._remove_worker(worker, f"{failure} Its cases run again.")
                reason = f"{ATTEMPTS} attempts failed, the last on node {worker.machine.label}: {failure}"
            finally:
                with self._changed:
                    worker.busy -= 1
                    self._changed.notify_all()
        shutil.rmtree(folder, ignore_errors=True)
        target = self._targets[agent.name, model.name if model else None]
        return write_empty_bundle(folder, spec.sample_id, spec.prompt, target, reason)

    def interrupt(self) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        self.interrupt()
        workers = list(self._workers)
        with suppress(RayError):
            if replies := [worker.send("close") for worker in workers]:
                ray.wait(replies, num_returns=len(replies), timeout=_CLOSE_S)
        for worker in workers:
            worker.kill()

    def _settings(self, backend: str | None) -> NodeSettings:
        options = self._options
        return NodeSettings(version("witnessbox"), backend, options.image, options.allow_private, options.max_cost)

    def _worker_on(self, machine: Machine) -> Worker:
        return Worker(machine, self._options.jobs or machine.cpus, self._stopping)

    def _ask_all(self, method: str, *args: object) -> list[Any]:
        """Ask every node at once. One that cannot comply is left out, and if none can, that is the user's to fix."""
        self._setup_calls.append((method, args))
        answers, failures = [], {}
        for worker, reply in [(worker, worker.send(method, *args)) for worker in self._workers]:
            try:
                answers.append(worker.wait(reply))
            except NodeFailed as failure:
                failures[worker] = str(failure)
        if not answers:
            raise refusal([f"--ray: node {worker.machine.label}: {why}" for worker, why in failures.items()])
        for worker, why in failures.items():
            self._remove_worker(worker, f"{why} It is left out.")
            self._failures[worker.machine] = ATTEMPTS
        return answers

    def _take_slot(self) -> Worker:
        with self._changed:
            while not self._stopping.is_set():
                if free := [worker for worker in self._workers if worker.busy < worker.slots]:
                    worker = min(free, key=lambda worker: worker.busy / worker.slots)
                    worker.busy += 1
                    return worker
                if self._workers:
                    self._changed.wait()
                elif not self._changed.wait_for(self._has_news, WAIT_FOR_A_NODE_S) and not self._joining:
                    raise BackendLost(f"The Ray cluster has had no working node for {WAIT_FOR_A_NODE_S} s.")
        raise Interrupted

    def _has_news(self) -> bool:
        return bool(self._workers) or self._stopping.is_set()

    def _remove_worker(self, worker: Worker, why: str) -> None:
        with self._changed:
            if worker not in self._workers:
                return
            self._workers.remove(worker)
            self._failures[worker.machine] += 1
            self._changed.notify_all()
        self._progress.notice(f"warning: Ray node {worker.machine.label}: {why}")
        worker.kill()

    def _watch(self) -> None:
        """Take on nodes that are new, or that are still there although our process on them died."""
        while not self._stopping.wait(_LOOK_EVERY_S):
            try:
                machines = set(live_machines())
            except (RayError, OSError):
                continue
            with self._changed:
                idle = machines - self._joining - {worker.machine for worker in self._workers}
                for machine in (machine for machine in idle if self._failures[machine] < ATTEMPTS):
                    self._joining.add(machine)
                    threading.Thread(target=self._add_worker, args=(machine,), daemon=True).start()

    def _add_worker(self, machine: Machine) -> None:
        worker = self._worker_on(machine)
        try:
            for method, args in self._setup_calls:
                worker.call(method, *args)
            with self._changed:
                self._workers.append(worker)
            self._progress.notice(f"Ray node {machine.label} has joined.")
        except (NodeFailed, Interrupted) as failure:
            self._failures[machine] += 1
            if self._failures[machine] == ATTEMPTS and isinstance(failure, NodeFailed):
                self._progress.notice(f"warning: Ray node {machine.label}: {failure} It is left out.")
            worker.kill()
        finally:
            with self._changed:
                self._joining.discard(machine)
                self._changed.notify_all()


def _images_of(spec: CaseSpec) -> tuple[object, ...]:
    sandboxes = (spec, spec.for_hidden_tests(), *container_cases(spec))
    return tuple((each.world.image, each.image_build, bool(each.world.volumes)) for each in sandboxes)
