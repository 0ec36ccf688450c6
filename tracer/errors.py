"""The one error that every layer may raise at the user."""


class ConfigError(Exception):
    """Bad input or a missing prerequisite. The message names the file or field, the cause and the fix."""
