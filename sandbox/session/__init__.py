"""One live sandbox, seen from the host: its channel, its world, its traffic and its evidence."""
