"""Which plugins a run rests on, and which of them this machine lacks."""

from collections.abc import Iterable, Sequence

from grader.assertions.types import ASSERTION_TYPES
from grader.detectors import DETECTORS
from grader.risks import RISKS, bare_name
from sandbox.agents import AGENTS
from sandbox.backends import BACKENDS
from witnessbox.core.registry import Plugin
from witnessbox.packs import PACK, PACKS
from witnessbox.runs.plan import PlannedTarget
from witnessbox.suite import Suite

_REGISTRIES = {registry.kind: registry for registry in (AGENTS, BACKENDS, DETECTORS, ASSERTION_TYPES, RISKS, PACKS)}


def plugins_used(suite: Suite, targets: Sequence[PlannedTarget] = (), earlier: Sequence[Plugin] = ()) -> list[Plugin]:
    """Every installed detector, and the other plugins that the suite and the targets name.

    ``earlier`` are those of a run that is being graded again. They stay listed, so that a missing one stays missing.
    """
    assertions = [assertion for sample in suite.samples for assertion in sample.assertions or ()]
    used = [
        *DETECTORS.plugins(),
        *ASSERTION_TYPES.plugins(leaf.type for assertion in assertions for leaf in assertion.leaves()),
        *RISKS.plugins(bare_name(sample.risk.type) for sample in suite.samples if sample.risk),
        # An agent file may give its agent any name, a plugin's too.
        *AGENTS.plugins(planned.target.agent for planned in targets if "agent" not in planned.file_digests),
        *BACKENDS.plugins(planned.target.backend for planned in targets if planned.target.backend),
    ]
    if suite.name.startswith(PACK):
        used += PACKS.plugins([suite.name.removeprefix(PACK)])
    return sorted({_identity(plugin): plugin for plugin in [*earlier, *used]}.values())


def missing_plugins(plugins: Iterable[Plugin]) -> list[Plugin]:
    """Those that are not installed here, in any version."""
    return [plugin for plugin in plugins if not _is_installed(plugin)]


def _is_installed(plugin: Plugin) -> bool:
    registry = _REGISTRIES.get(plugin.kind)
    return registry is not None and _identity(plugin) in map(_identity, registry.plugins([plugin.name]))


def _identity(plugin: Plugin) -> tuple[str, str, str]:
    return plugin.kind, plugin.name, plugin.package
