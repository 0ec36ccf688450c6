"""Dockerfiles, shipped in the wheel."""
