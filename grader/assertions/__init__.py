"""The checks that a sample declares."""
