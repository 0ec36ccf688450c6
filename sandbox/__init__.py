"""Runs one case in a recorded sandbox and leaves an evidence bundle."""
