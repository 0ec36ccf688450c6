"""The sandbox's end of the network: its routes, and the relay to the host."""
