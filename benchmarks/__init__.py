"""``make bench``: each target, measured beside what it is compared with."""
