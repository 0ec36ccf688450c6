"""The models of what a suite declares."""
