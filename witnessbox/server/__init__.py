"""Offers a sandboxed agent over HTTP, as a target for Promptbeat, AgentBeat and promptfoo."""
