"""Decodes captured packets and DNS queries."""
