"""Reads the files of a run that name their format."""

import json
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field

from witnessbox.core.errors import ConfigError
from witnessbox.core.registry import Plugin

M = TypeVar("M", bound=BaseModel)

PluginList = Annotated[list[Plugin], Field(exclude_if=lambda plugins: not plugins)]
"""The plugins that a run used. Left out when empty, so that files written without any are written the same again."""


def read_stored(path: Path, model: type[M], expected_format: str, noun: str, fix: str = "Restore it from a copy.") -> M:
    """The file as an instance of the model. ``noun`` and ``fix`` go into the error for a damaged file."""
    try:
        document = json.loads(path.read_bytes())
        found = document.get("format") if isinstance(document, dict) else None
        if found != expected_format:
            raise ConfigError(f"{path}: format is {found!r}, not {expected_format}. Upgrade witnessbox to read it.")
        return model.model_validate(document)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Is this a complete run folder?") from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not a valid {noun}. {fix}\n{error}") from error
