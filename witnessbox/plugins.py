"""The types that a plugin is written with. See docs/plugins.md.

A plugin imports from here alone: these names stay, while the modules behind them may move.
"""

from grader.assertions.evaluate import AssertionContext
from grader.assertions.reading import Reading
from grader.assertions.spec import Assertion
from grader.assertions.types import AssertionType
from grader.detectors.base import Detector, DetectorContext, DetectorReport, FileDetector
from grader.detectors.common.edits import Edits, Flaw
from grader.detectors.common.findings import Action, FindingBuilder
from grader.result import Finding
from grader.risks import RiskType
from sandbox.agents.base import (
    AGENT_DIR,
    DUMMY_KEY,
    LAUNCH_DIR,
    RUNTIME_PYTHON,
    Agent,
    Answer,
    Finished,
    Housekeeping,
    Launch,
    LaunchContext,
    Package,
)
from sandbox.agents.dialect import Dialect, NativeCall, NativeResult
from sandbox.backends.base import Backend, BackendLost, Image, SandboxFailed, SandboxHandle, Transport
from sandbox.backends.docker.backend import DockerBackend
from sandbox.backends.local import LocalBackend
from sandbox.case import CaseSpec
from tracer import events
from tracer.bundle import Bundle
from witnessbox.core.errors import ConfigError

__all__ = [  # noqa: RUF022 (grouped by what they are for)
    # Any plugin
    "Bundle",
    "ConfigError",
    "events",
    # Detectors
    "Action",
    "Detector",
    "DetectorContext",
    "DetectorReport",
    "Edits",
    "FileDetector",
    "Finding",
    "FindingBuilder",
    "Flaw",
    # Assertion types and risks
    "Assertion",
    "AssertionContext",
    "AssertionType",
    "Reading",
    "RiskType",
    # Agents
    "AGENT_DIR",
    "DUMMY_KEY",
    "LAUNCH_DIR",
    "RUNTIME_PYTHON",
    "Agent",
    "Answer",
    "CaseSpec",
    "Dialect",
    "Finished",
    "Housekeeping",
    "Launch",
    "LaunchContext",
    "NativeCall",
    "NativeResult",
    "Package",
    # Backends
    "Backend",
    "BackendLost",
    "DockerBackend",
    "Image",
    "LocalBackend",
    "SandboxFailed",
    "SandboxHandle",
    "Transport",
]
