"""A case's services: starting them, joining their containers to the agent's, and recording what they are sent."""
