"""Evidence: event types, the bundle that stores them, and the recorder that collects them."""
