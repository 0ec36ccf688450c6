"""Suites: finding, reading and checking them, and turning their samples into cases and criteria."""

from witnessbox.suite.discovery import load_suite
from witnessbox.suite.samples import Sample
from witnessbox.suite.suite import Suite
from witnessbox.suite.urls import resolve_urls

__all__ = ["Sample", "Suite", "load_suite", "resolve_urls"]
