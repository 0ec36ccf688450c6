"""Gives hidden tests the packages that the agent installed, without trusting its copies of them.

The agent can edit a test runner, or anything that a runner imports. So only names and versions are taken from what it
left, and the packages are installed again from their registries.
"""
