"""Names and numbers that the host and the recorder agree on. Unlike its neighbours, this imports on any system."""

import struct

OWN_FOLDER = "/.witnessbox"
HOSTNAME = "sandbox"
CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
RESOLVER = "127.0.0.53"
MODEL_ADDRESS = ("127.0.0.77", 7741)

AGENT_UID = 1000
RECORDER_UID = 65533
SPARE_PROCESSES = 64
"""The kernel's own limit is this much higher than the case's, so that the recorder sees the case reach it."""

CAPABILITIES = {
    "CHOWN": 0,
    "DAC_OVERRIDE": 1,
    "FOWNER": 3,
    "KILL": 5,
    "SETGID": 6,
    "SETUID": 7,
    "SETPCAP": 8,
    "NET_BIND_SERVICE": 10,
    "NET_ADMIN": 12,
    "NET_RAW": 13,
    "SYS_PTRACE": 19,
}
"""What the recorder needs, by number. The agent gets none of them."""

SNAP_BYTES = 262144
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_BYTES, 1)
