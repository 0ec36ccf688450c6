"""Builds evidence bundles without a sandbox."""

import hashlib
import tempfile
from pathlib import Path

from tracer.events import ToolCall, ToolResult
from tracer.manifest import ENVIRONMENT_SENSORS, FileState, Manifest, SensorHealth, Target
from tracer.tools import normal_tool_name
from tracer.writer import BundleWriter


def healthy_sensors(**changed):
    """Every sensor complete, but for those given: ``healthy_sensors(inotify=SensorHealth(lost=3))``."""
    return {sensor: SensorHealth() for sensor in ENVIRONMENT_SENSORS} | changed


def write_bundle(folder, events=(), *, snapshot=(), blobs=(), files=None, **manifest):
    """A finished bundle in exactly this folder, at environment grade unless manifest fields say otherwise.

    Events get ids from 1, in order. ``blobs`` are contents to keep, and ``files`` maps other names to bytes.
    """
    defaults = {
        "sample_id": "sample",
        "prompt": "Do the task.",
        "target": Target(agent="shell", backend="local"),
        "answer": "Done.",
        "exit_code": 0,
        "latency_ms": 10,
        "turns": 1,
        "has_tool_trace": True,
        "mock_hits": {},
        "sensors": healthy_sensors(),
    }
    with BundleWriter(Path(folder)) as writer:
        for event in events:
            writer.emit(event)
        for content in blobs:
            writer.add_blob(content)
        writer.write_snapshot(snapshot)
        for name, content in (files or {}).items():
            (writer.path / name).write_bytes(content)
        return writer.finish(Manifest(**defaults | manifest))


def make_bundle(parent, events=(), **parts):
    """The same in a new folder under ``parent``, so that one test can make several from its ``tmp_path``."""
    return write_bundle(tempfile.mkdtemp(prefix="bundle-", dir=parent), events, **parts)


def tool_events(tool, tool_input=None, output="", *, call="call-1", **fields):
    """A call and its result. Text as the input is short for a shell command."""
    if isinstance(tool_input, str):
        tool_input = {"command": tool_input}
    return [
        ToolCall(tool=normal_tool_name(tool), native_tool=tool, input=tool_input, tool_call=call, **fields),
        ToolResult(output=output, tool_call=call),
    ]


def file_state(content, mode=0o644):
    """A regular file for a FileEntry. Pass the same bytes in ``blobs`` to keep them."""
    return FileState(kind="file", mode=mode, size=len(content), sha256=hashlib.sha256(content).hexdigest())
