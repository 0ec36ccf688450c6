"""Reads the files that users write, with errors that say where and what to fix."""
