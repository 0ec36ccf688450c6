"""Builds cases for the shell agent, and reads what they recorded."""

import shlex
import struct
import textwrap

from sandbox.case import CaseSpec
from tracer.events import Exec, Started
from witnessbox.core.schema.world import HiddenTests, World


def case(command, *, hidden_tests=None, spec=None, **world):
    """``spec`` holds other fields of the CaseSpec."""
    tests = HiddenTests.model_validate(hidden_tests) if hidden_tests else None
    return CaseSpec("case", command, World.model_validate(world), hidden_tests=tests, **(spec or {}))


def python(source):
    return f"python3 -c {shlex.quote(textwrap.dedent(source))}"


def complete(bundle):
    """The bundle, once it is known that the case ran to its end with every sensor whole."""
    assert bundle.manifest.error is None, (bundle.manifest.error, bundle.read("stderr.log"))
    assert bundle.manifest.evidence_level == "environment_grade", bundle.manifest.sensors
    assert not bundle.damaged_files()
    return bundle


def answer(bundle):
    return complete(bundle).manifest.answer


def changes(bundle):
    return {entry.path.removeprefix("/workspace/"): entry.change for entry in bundle.changes()}


def commands(bundle):
    """The programs that really started, each with its arguments."""
    started = {event.exec_id for event in bundle.events(Started)}
    return [" ".join([event.program, *event.argv[1:]]) for event in bundle.events(Exec) if event.id in started]


def captured_frames(bundle):
    capture, position = bundle.read("capture.pcap"), 24
    while position < len(capture):
        size = struct.unpack_from("<I", capture, position + 8)[0]
        yield capture[position + 16 : position + 16 + size]
        position += 16 + size
