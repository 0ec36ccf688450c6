"""The sensors beside seccomp: packets, inotify, snapshots and resource use."""
