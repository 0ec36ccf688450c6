"""The seccomp sensor: the filter, and the code that records each kind of system call."""
