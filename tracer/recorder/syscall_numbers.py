"""System call numbers, for the two architectures that the recorder runs on."""

import os

ARCHITECTURES = ("x86_64", "aarch64")
FIRST_UNKNOWN = 467
"""Calls from here on are newer than this table, and could do anything unseen."""

_AUDIT_ARCHITECTURES = (0xC000003E, 0xC00000B7)
# fmt: off
_PER_ARCHITECTURE: dict[str, tuple[int, int | None]] = {
    "open": (2, None), "creat": (85, None), "openat": (257, 56),
    "execve": (59, 221), "execveat": (322, 281), "exit_group": (231, 94),
    "socket": (41, 198), "connect": (42, 203), "bind": (49, 200),
    "sendto": (44, 206), "sendmsg": (46, 211), "sendmmsg": (307, 269),
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240),
    "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271), "prlimit64": (302, 261),
    "unlink": (87, None), "unlinkat": (263, 35), "rmdir": (84, None), "mkdir": (83, None), "mkdirat": (258, 34),
    "mknod": (133, None), "mknodat": (259, 33), "truncate": (76, 45),
    "rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276),
    "link": (86, None), "linkat": (265, 37), "symlink": (88, None), "symlinkat": (266, 36),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
    "clone": (56, 220), "unshare": (272, 97), "setns": (308, 268),
    "mount": (165, 40), "umount2": (166, 39), "pivot_root": (155, 41), "chroot": (161, 51),
    "bpf": (321, 280), "perf_event_open": (298, 241), "userfaultfd": (323, 282), "open_by_handle_at": (304, 265),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219), "syslog": (103, 116),
    "fanotify_init": (300, 262), "seccomp": (317, 277), "capset": (126, 91),
    "memfd_create": (319, 279), "eventfd2": (290, 19),
}
_EVERYWHERE = {
    "pidfd_send_signal": 424, "io_uring_setup": 425, "io_uring_enter": 426, "io_uring_register": 427,
    "open_tree": 428, "move_mount": 429, "fsopen": 430, "pidfd_open": 434, "clone3": 435, "close_range": 436,
    "openat2": 437, "pidfd_getfd": 438, "mount_setattr": 442, "fchmodat2": 452,
    "setxattrat": 463, "removexattrat": 466,
}
# fmt: on


def numbers_for(architecture: str) -> dict[str, int]:
    column = ARCHITECTURES.index(architecture)
    return {name: number for name, row in _PER_ARCHITECTURE.items() if (number := row[column])} | _EVERYWHERE


_MACHINE = os.uname().machine.replace("arm64", "aarch64")
NUMBERS = numbers_for(_MACHINE)
AUDIT_ARCHITECTURE = _AUDIT_ARCHITECTURES[ARCHITECTURES.index(_MACHINE)]
