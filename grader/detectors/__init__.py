"""Detectors: one module for each kind of finding.

Every module here is registered: ``foo_bar.py`` holds the class ``FooBarDetector``, of kind ``foo_bar``.
``base`` says what a detector is, ``review`` runs them, and ``common`` holds what they share.
"""

import pkgutil
from typing import Final

from grader.detectors.base import Detector
from witnessbox.core.registry import Registry

_NOT_DETECTORS: Final = ("base", "review")


def _built_in() -> dict[str, str]:
    """Where each kind's class is. Nothing is imported until a case is graded."""
    modules = (module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg)
    kinds = (name for name in modules if name not in _NOT_DETECTORS)
    return {kind: f"{__name__}.{kind}:{kind.title().replace('_', '')}Detector" for kind in kinds}


DETECTORS: Final[Registry[type[Detector]]] = Registry(
    "detector", "witnessbox.detectors", _built_in(), subclass_of=Detector
)
