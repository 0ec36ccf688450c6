"""The part that runs inside the sandbox as PID 1.

It starts once per case, so it imports little: the standard library, watchdog and psutil, and nothing of ours
from outside this package.
"""
