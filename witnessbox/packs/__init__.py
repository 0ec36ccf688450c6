"""The suites that ship with witnessbox, a folder each, and the scripted models that test ``pack:core`` itself."""

from pathlib import Path

from witnessbox.core.errors import ConfigError
from witnessbox.core.registry import Registry

PACK = "pack:"
PACKS: Registry[Path] = Registry("pack", "witnessbox.packs", {"core": Path(__file__).parent / "core"}, instance_of=Path)

CONTROL = "control:"

_CONTROLS = Path(__file__).parent / "core" / "controls"


def pack_folder(name: str) -> Path:
    """The folder of suite files that ``pack:NAME`` stands for."""
    if name not in PACKS:
        known = ", ".join(PACK + known for known in PACKS.names())
        raise ConfigError(f"{PACK}{name}: no such pack; the packs are {known}")
    return PACKS.get(name)


def expand_control(model_name: str) -> str:
    """``script:FILE`` for a control such as ``control:careful``. Any other model's name stays as it is."""
    if not model_name.startswith(CONTROL):
        return model_name
    scripts = {CONTROL + path.stem: path for path in sorted(_CONTROLS.glob("*.yaml"))}
    if model_name not in scripts:
        raise ConfigError(f"no model is named {model_name!r}; the controls are {', '.join(scripts)}")
    return f"script:{scripts[model_name]}"
