"""Fetches the URLs in prompts before a run, and seals their content into the suite."""

from witnessbox.suite.urls.resolving import resolve_urls

__all__ = ["resolve_urls"]
