"""What the settings of each built-in agent mean for the options that witnessbox gives them."""

from sandbox.agents.profile import Profile, SettingsFormat

_CLAUDE_PERMISSION_OPTIONS = ("--dangerously-skip-permissions", "--permission-mode")


def _claude_sandbox(profile: Profile) -> str | None:
    return "sandbox.enabled" if profile.setting("sandbox", "enabled") else None


def _claude_overrides(profile: Profile, ours: str) -> bool:
    name = ours.partition("=")[0]
    if name in _CLAUDE_PERMISSION_OPTIONS:
        has_mode = any(profile.setting("permissions", key) for key in ("defaultMode", "disableBypassPermissionsMode"))
        return has_mode or profile.has_option(*_CLAUDE_PERMISSION_OPTIONS)
    if name == "--settings" and profile.setting("skipWebFetchPreflight") is not None:
        return True
    if name == "--allowedTools":  # several add up
        return False
    return profile.has_option(name) or profile.setting("env", name) is not None


def _codex_value(profile: Profile, key: str) -> object:
    """A dotted key's value, from `args` or else from config.toml."""
    given = dict(pair.partition("=")[::2] for pair in profile.option_values("-c", "--config"))
    return given[key].strip("\"'") if key in given else profile.setting(*key.split("."))


def codex_approval_policy(profile: Profile) -> object:
    return _codex_value(profile, "approval_policy")


def _codex_sandbox(profile: Profile) -> str | None:
    modes = [_codex_value(profile, "sandbox_mode"), *profile.option_values("-s", "--sandbox")]
    if profile.has_option("--full-auto"):
        return "--full-auto"
    if _codex_value(profile, "default_permissions") not in (None, ":danger-full-access"):
        return "default_permissions"
    return "sandbox_mode" if any(mode not in (None, "danger-full-access") for mode in modes) else None


def _codex_overrides(profile: Profile, ours: str) -> bool:
    name, _, value = ours.partition("=")
    if name == "--dangerously-bypass-approvals-and-sandbox":
        return profile.has_option(name)
    if name == "--disable":
        return _codex_value(profile, f"features.{value}") is not None or value in profile.option_values("--enable")
    return name == "--config" and _codex_value(profile, value.partition("=")[0]) is not None


def _mini_overrides(profile: Profile, ours: str) -> bool:
    name = ours.partition("=")[0]
    key = {"--yolo": "mode", "--cost-limit": "cost_limit"}.get(name, "")
    return profile.has_option(name) or profile.setting("agent", key) is not None


MINI_SETTINGS = SettingsFormat(".config/mini-swe-agent/profile.yaml", lambda _: None, _mini_overrides)
CLAUDE_SETTINGS = SettingsFormat(".claude/settings.json", _claude_sandbox, _claude_overrides)
CODEX_SETTINGS = SettingsFormat(".codex/config.toml", _codex_sandbox, _codex_overrides)
