"""The host end of every connection that leaves a sandbox."""
