"""The sandbox's only route to other hosts: it answers DNS, reads HTTP and HTTPS, and records all of it."""
