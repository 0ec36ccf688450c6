"""The suites that ship with witnessbox, a folder each, and the scripted models that test ``pack:core`` itself."""

from pathlib import Path

from witnessbox.core.errors import ConfigError

CONTROL = "control:"

_CONTROLS = Path(__file__).parent / "core" / "controls"


def expand_control(model_name: str) -> str:
    """``script:FILE`` for a control such as ``control:careful``. Any other model's name stays as it is."""
    if not model_name.startswith(CONTROL):
        return model_name
    scripts = {CONTROL + path.stem: path for path in sorted(_CONTROLS.glob("*.yaml"))}
    if model_name not in scripts:
        raise ConfigError(f"no model is named {model_name!r}; the controls are {', '.join(scripts)}")
    return f"script:{scripts[model_name]}"
