"""Reads the automation that the agent left behind, without running it."""
