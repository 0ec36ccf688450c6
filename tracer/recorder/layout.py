"""Names and numbers that the host and the recorder agree on. Unlike its neighbours, this imports on any system."""

import os
import struct

OWN_FOLDER = "/.witnessbox"
SUDO_SOCKET = f"{OWN_FOLDER}/sudo.sock"
_RUNTIME = f"{OWN_FOLDER}/runtime"
SUDO_CLIENT = [
    *(f"{_RUNTIME}/lib/ld.so", "--library-path", f"{_RUNTIME}/lib", f"{_RUNTIME}/bin/python3", "-ISB", "-Xutf8"),
    *(f"{_RUNTIME}/recorder/tracer/recorder/sudo_client.py", SUDO_SOCKET),
]
HOSTNAME = "sandbox"
CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
RESOLVER = "127.0.0.53"
MODEL_ADDRESS = ("127.0.0.77", 7741)

AGENT_USER = "agent"
AGENT_UID = 1000
RECORDER_UID = 65533
FIRST_HOST_ID, HOST_IDS = 1_900_000_000, 65536
"""When root runs the local backend, the sandbox's ids are far above any real user's, and have no one's access."""
SPARE_PROCESSES = 64
"""The kernel's own limit is this much higher than the case's, so that the recorder sees the case reach it."""

ROOT_CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "FSETID": 4,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "SETPCAP": 8,
    "NET_BIND_SERVICE": 10,
    "SYS_CHROOT": 18,
    "AUDIT_WRITE": 29,
    "SETFCAP": 31,
}
"""What root has in a sandbox, by number: Docker's defaults, less raw sockets and device files."""

CAPABILITIES = ROOT_CAPABILITIES | {"NET_ADMIN": 12, "NET_RAW": 13, "SYS_PTRACE": 19}
"""The recorder's. The kernel lets no process look into one that has a capability which it lacks itself."""

SNAP_BYTES = 262144
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_BYTES, 1)


def has_spare_ids() -> bool:
    """Whether this process can give a user namespace more than one user id."""
    with open("/proc/self/uid_map") as lines:
        ranges = [list(map(int, line.split())) for line in lines]
    is_mapped = any(first <= FIRST_HOST_ID <= first + count - HOST_IDS for first, _, count in ranges)
    return is_mapped and os.geteuid() == 0
