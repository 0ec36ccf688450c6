"""Grades answers that were recorded elsewhere."""
