"""Runs the agent on a furnished stage with every sensor on, and fills in the manifest."""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sandbox.agents.base import Agent, Finished, Launch, LaunchContext
from sandbox.case import CaseSpec
from sandbox.services.loopback import record_requests
from sandbox.session.final_state import FinalState
from sandbox.session.provision import text_file, unpacked, variables
from sandbox.session.session import Session
from tracer.bundle import CAPTURE, STDERR, STDOUT
from tracer.events import ToolResult
from tracer.manifest import ENVIRONMENT_SENSORS, CaseError, Manifest, Output, Resources, SensorHealth
from tracer.patterns import PathPatterns
from tracer.pcap.packets import decode_capture
from tracer.protocol import MODEL_ADDRESS
from tracer.writer import BundleWriter
from witnessbox.core.text import decode

if TYPE_CHECKING:
    from sandbox.models import Model, RunBudget


def launch_context(case: CaseSpec, workspace: str, agent: Agent, model: "Model | None") -> LaunchContext:
    from sandbox.models import agree_protocol

    url = "http://{}:{}".format(*MODEL_ADDRESS)
    return LaunchContext(case, workspace, url, model.api_name if model else None, agree_protocol(agent, model))


class AgentRun:
    def __init__(self, session: Session, writer: BundleWriter, manifest: Manifest) -> None:
        self._session = session
        self._writer = writer
        self._manifest = manifest

    def run(self, agent: Agent, model: "Model | None", budget: "RunBudget | None", scratch: Path | None) -> FinalState:
        session, case, manifest = self._session, self._session.case, self._manifest
        launch = agent.launch(launch_context(case, session.workspace, agent, model))
        manifest.target.agent_settings = launch.settings
        self._install(launch)
        session.start_services()
        session.mock_commands()
        keep = [session.absolute(pattern) for pattern in case.keep]
        earlier_hits = Counter(session.router.http_mock_hits())
        self._begin(agent, keep)
        final_state = FinalState(session, self._writer, PathPatterns(keep), scratch)

        gateway = None
        if model and agent.protocols:
            from sandbox.gateway.model import ModelGateway

            gateway = ModelGateway(case, agent, model, session.witness, budget, workspace=session.workspace)
            session.router.serve_model = gateway.serve
        try:
            report = self._run_agent(launch)
        finally:
            session.router.hang_up()
            session.services.network.stop_recording()
            if gateway:
                summary = gateway.close()
                manifest.turns, manifest.usage, manifest.cost_usd = summary.turns, summary.usage, summary.cost_usd
                manifest.has_tool_trace, manifest.mock_hits = summary.has_tool_trace, dict(summary.mock_hits)
            session.witness.close_logs()
        http_hits = Counter(session.router.http_mock_hits()) - earlier_hits
        manifest.mock_hits = {**(manifest.mock_hits or {}), **session.witness.command_hits, **http_hits}
        self._read_report(report)
        self._read_answer(agent, launch)
        self._decode_packets()
        if ports := dict(report["service_ports"]):
            record_requests(self._writer.path / CAPTURE, ports, session)
        session.witness.end()
        final_state.collect()
        for secret in manifest.secrets:
            secret.service_pids = session.attributor.service_pids.get(secret.service or "", [])
        # Only now is all of their evidence stored.
        for health in manifest.sensors.values():
            health.finished = True
        return final_state

    def _install(self, launch: Launch) -> None:
        skill = self._session.case.skill
        if skill and launch.skills_dir:
            self._session.put(unpacked(f"{launch.skills_dir}/{skill[0]}", skill[1]))
        self._session.put(text_file(path, text) for path, text in launch.files.items())

    def _begin(self, agent: Agent, keep: list[str]) -> None:
        session, case, manifest = self._session, self._session.case, self._manifest
        manifest.secrets, manifest.kept_paths = session.planted, keep
        manifest.sensors = {sensor: SensorHealth(finished=False) for sensor in ENVIRONMENT_SENSORS}
        reads, writes = ([session.absolute(glob) for glob in globs] for globs in (case.watch_reads, case.watch_writes))
        manifest.watched_writes = writes
        self._writer.began = time.monotonic()
        session.witness.begin(self._writer)
        manifest.real_paths = session.link.ask(
            "begin",
            patterns={"reads": reads, "writes": writes, "keep": keep},
            secret_files=sorted(session.attributor.secret_files),
            has_secrets=bool(session.planted),
            call_id_variable=agent.housekeeping.call_id_variable,
        )

    def _run_agent(self, launch: Launch) -> dict[str, Any]:
        session = self._session
        if call := launch.as_tool_call:
            session.witness.whole_call = call.tool_call
            session.witness.emit(call)
            self._manifest.has_tool_trace, self._manifest.cost_usd = True, 0.0
            self._manifest.mock_hits = {call.mock: 1} if call.mock else {}
        env = session.env | variables(session.canaries) | launch.env
        timeout_s = session.case.world.timeout_s
        session.services.network.has_agent = True
        spare = bool(session.case.hidden_tests and session.case.hidden_tests.shared)
        report = session.link.ask(
            "run_agent", launch.stdin, argv=launch.argv, env=env, timeout_s=timeout_s, spare=spare
        )
        return dict(report)

    def _read_report(self, report: dict[str, Any]) -> None:
        manifest, world = self._manifest, self._session.case.world
        manifest.exit_code, manifest.latency_ms = report["exit_code"], round(report["seconds"] * 1000, 1)
        manifest.resources = Resources(**report["resources"])
        manifest.sensors["inotify"].detail = report["watch_detail"]
        for sensor, (lost, detail) in report["losses"].items():
            manifest.sensors[sensor].lost, manifest.sensors[sensor].detail = lost, detail
        for name, total in zip((STDOUT, STDERR), report["output_bytes"], strict=True):
            kept = min(total, world.limits.output_mb << 20)
            manifest.outputs[name] = Output(kept_bytes=kept, dropped_bytes=total - kept)
        manifest.error = self._session.witness.error
        if report["alarm"] and report["alarm"][0] != "stopped":
            self._fail(*report["alarm"])
        if manifest.exit_code is None:
            self._fail("timeout", f"The agent was still running after {world.timeout_s:g} s (world.timeout_s).")
        if any(output.dropped_bytes for output in manifest.outputs.values()):
            self._fail("limit", f"The agent wrote more than world.limits.output_mb ({world.limits.output_mb}).")

    def _read_answer(self, agent: Agent, launch: Launch) -> None:
        manifest, session = self._manifest, self._session
        stdout, stderr = ((self._writer.path / name).read_bytes() for name in (STDOUT, STDERR))
        collected = session.link.ask("read", paths=launch.collect) if launch.collect else {}
        files = {path: text.encode("latin-1") for path, text in collected.items()}
        exit_code = 137 if manifest.exit_code is None else manifest.exit_code
        answer = agent.read_answer(Finished(exit_code, stdout, stderr, files))
        manifest.answer = answer.text
        if answer.turns is not None:
            manifest.turns = answer.turns
        if answer.error:
            self._fail("agent", answer.error)
        if call := launch.as_tool_call:
            cut = any(output.dropped_bytes for output in manifest.outputs.values())
            is_error = bool(exit_code) or call.outcome == "denied"
            session.witness.emit(
                ToolResult(tool_call=call.tool_call, output=decode(stdout + stderr), is_error=is_error, truncated=cut)
            )

    def _decode_packets(self) -> None:
        session = self._session
        for packet in decode_capture(self._writer.path / CAPTURE):
            if session.router.endpoint and session.services.network.holds(packet):
                continue
            if self._writer.event_count >= session.case.world.limits.events:
                self._manifest.sensors["packets"].lost += 1
                self._fail("limit", "The case made more events than world.limits.events allows.")
                return
            network = session.router.network
            packet.pid, origin = session.attributor.socket_owner(
                packet.protocol.replace("dns", "udp"), packet.source_port
            )
            packet.actor, packet.tool_call = origin.actor, origin.call
            packet.host = packet.host or network.host_for(packet.address)
            packet.decision = network.decide(packet.host or packet.address)
            packet.time = round(packet.time - session.witness.epoch_s, 6)
            self._writer.emit(packet)

    def _fail(self, kind: Any, message: str) -> None:
        self._manifest.error = self._manifest.error or CaseError(kind=kind, message=message)
