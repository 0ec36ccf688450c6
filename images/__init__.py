"""The Dockerfiles, as package data."""

from pathlib import Path

DEFAULT = Path(__file__).parent / "default"
