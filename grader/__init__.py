"""Turns an evidence bundle into a verdict. Nothing here needs a sandbox."""
