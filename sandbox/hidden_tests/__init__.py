"""Runs a case's hidden tests on the agent's work, without what could steer them."""
