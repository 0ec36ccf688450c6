"""The protocols in which a live agent is given messages, replies, and asks for approval."""
