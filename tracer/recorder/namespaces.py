"""The local backend's container: new namespaces, and a root made of the host's system folders and nothing private."""

import os
import signal
import socket
import sys
from contextlib import suppress

from tracer.protocol import AGENT_UID, FIRST_HOST_ID, HOST_IDS, HOSTNAME, OWN_FOLDER, has_spare_ids
from tracer.recorder import kernel

_NAMESPACES = 0x7C020000  # user, mount, pid, network, IPC and host name
_NO_SUID, _NO_DEVICES, _NO_EXEC, _RECURSIVE, _PRIVATE = 2, 4, 8, 0x4000, 0x40000
_DETACH = 2

_STAGE = "/tmp"  # covered in our own mount namespace only
_ROOT = f"{_STAGE}/root"
_EMPTY_FOLDERS = ("etc/ssl", "home", "root", "srv", "opt", "mnt", "run", "proc", "dev/pts")
_SHARED_FOLDERS = ("tmp", "var/tmp", "dev/shm")
_SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
# Made in the upper layer beforehand: a folder of an unmapped owner cannot be copied up.
_WRITABLE_FOLDERS = ("/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/usr/local/share")
_SHOWN_FROM_ETC = (
    *("alternatives", "ld.so.cache", "localtime", "os-release", "debian_version", "protocols", "services"),
    *("mime.types", "terminfo", "ssl/openssl.cnf", "crypto-policies"),
)
_JAVA_SETTINGS = "java"  # such as /etc/java-17-openjdk, which much of a JDK links to
_LOCAL_SETTINGS = "/usr/local/etc"  # as private as /etc
_GIT_SETTINGS = ("/etc/gitconfig", f"{_LOCAL_SETTINGS}/gitconfig")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"} | {
    name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))
}
_OWN_FILES = {
    "/etc/passwd": f"root:x:0:0::/root:/bin/bash\nagent:x:{AGENT_UID}:{AGENT_UID}::/home/agent:/bin/bash\n",
    "/etc/group": f"root:x:0:\nagent:x:{AGENT_UID}:\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "/etc/hostname": f"{HOSTNAME}\n",
}


def enter_sandbox(uid: str, size_mb: str, runtime: str, settings: str, agent: str = "") -> bool:
    """Returns in a new PID 1, saying whether there is more than one user id. The caller's process waits for it."""
    many_ids = has_spare_ids()
    _unshare(int(uid), many_ids)
    if recorder := os.fork():
        os.close(0)
        os._exit(bool(os.waitpid(recorder, 0)[1]))
    kernel.mount("", "/", flags=_RECURSIVE | _PRIVATE)
    # Opened while this is still the user who can reach them.
    shown = {name: os.open(path, os.O_PATH) for name, path in (("runtime", runtime), ("agent", agent)) if path}
    own_files = _OWN_FILES | dict.fromkeys(_GIT_SETTINGS, kernel.read_file(settings).decode())
    if many_ids:
        os.setresgid(0, 0, 0)
        os.setresuid(0, 0, 0)
    os.umask(0o022)
    _build_root(int(size_mb), shown, own_files)
    os.chdir(_ROOT)
    kernel.syscall("pivot_root", b".", b".")
    kernel.syscall("umount2", b".", _DETACH)
    os.chdir(f"{OWN_FOLDER}/runtime")  # see ``recorder_command``
    socket.sethostname(HOSTNAME)
    _move_imports(runtime, f"{OWN_FOLDER}/runtime")
    return many_ids


def _unshare(uid: int, many_ids: bool) -> None:
    own_uid, own_gid, pid = os.geteuid(), os.getegid(), os.getpid()
    if not many_ids:
        kernel.syscall("unshare", _NAMESPACES)
        kernel.write_file("/proc/self/setgroups", b"deny")
        kernel.write_file("/proc/self/uid_map", b"%d %d 1" % (uid, own_uid))
        kernel.write_file("/proc/self/gid_map", b"%d %d 1" % (uid, own_gid))
        return
    # Only a process outside the namespace may map a range of ids.
    os.setgroups([])
    ready, say_ready = os.pipe()
    if (mapper := os.fork()) == 0:
        try:
            os.close(say_ready)
            os.read(ready, 1)
            for name in ("uid_map", "gid_map"):
                kernel.write_file(f"/proc/{pid}/{name}", b"0 %d %d" % (FIRST_HOST_ID, HOST_IDS))
            os._exit(0)
        finally:
            os._exit(1)
    try:
        kernel.syscall("unshare", _NAMESPACES)
    except OSError:
        os.kill(mapper, signal.SIGKILL)
        raise
    os.close(say_ready)
    os.close(ready)
    if os.waitpid(mapper, 0)[1]:
        raise OSError("user ids could not be mapped")


def _build_root(size_mb: int, shown: dict[str, int], own_files: dict[str, str]) -> None:
    kernel.mount("tmpfs", _STAGE, "tmpfs", _NO_SUID, f"size={size_mb}m,mode=755")
    os.mkdir(_ROOT)
    kernel.bind_mount(_ROOT, _ROOT)
    for folder in (*_EMPTY_FOLDERS, *_SHARED_FOLDERS):
        os.makedirs(f"{_ROOT}/{folder}")
    for folder in _SHARED_FOLDERS:
        os.chmod(f"{_ROOT}/{folder}", 0o1777)
    for folder in _SYSTEM_FOLDERS:
        if os.path.islink(folder):
            os.symlink(os.readlink(folder), _ROOT + folder)
        elif os.path.isdir(folder):
            _overlay(folder)
    for name in (*_SHOWN_FROM_ETC, *(name for name in os.listdir("/etc") if name.startswith(_JAVA_SETTINGS))):
        if os.path.exists(source := f"/etc/{name}"):
            _show(source, _ROOT + source)
    if os.path.isdir(_LOCAL_SETTINGS) and not os.path.islink(_LOCAL_SETTINGS):
        os.mkdir(empty := f"{_STAGE}/empty")
        kernel.bind_mount(empty, _ROOT + _LOCAL_SETTINGS)
    for path, text in own_files.items():
        with suppress(FileNotFoundError):
            kernel.write_file(_ROOT + path, text.encode())
    for name in _DEVICES:
        kernel.write_file(f"{_ROOT}/dev/{name}", b"")
        kernel.bind_mount(f"/dev/{name}", f"{_ROOT}/dev/{name}")
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"{_ROOT}/dev/{name}")
    kernel.mount("devpts", f"{_ROOT}/dev/pts", "devpts", _NO_SUID | _NO_EXEC, "newinstance,ptmxmode=666")
    kernel.mount("proc", f"{_ROOT}/proc", "proc", _NO_SUID | _NO_DEVICES | _NO_EXEC)
    with suppress(OSError):  # as in a container, a server needs no privilege to take port 80
        kernel.write_file(f"{_ROOT}/proc/sys/net/ipv4/ip_unprivileged_port_start", b"0")
    _show(f"{_ROOT}/proc/sys", f"{_ROOT}/proc/sys")
    os.mkdir(own := _ROOT + OWN_FOLDER)
    kernel.bind_mount(own, own)  # a mount point cannot be renamed
    for name, descriptor in shown.items():
        _show(f"/proc/self/fd/{descriptor}", f"{own}/{name}")
        os.close(descriptor)


def _overlay(folder: str) -> None:
    upper, work, target = f"{_STAGE}/upper{folder}", f"{_STAGE}/work{folder}", _ROOT + folder
    for path in (upper, work, target):
        os.makedirs(path)
    for writable in _WRITABLE_FOLDERS:
        if writable.startswith(f"{folder}/") and os.path.realpath(writable) == writable:
            os.makedirs(f"{_STAGE}/upper{writable}", exist_ok=True)
    try:
        kernel.mount("overlay", target, "overlay", 0, f"lowerdir={folder},upperdir={upper},workdir={work},userxattr")
    except OSError:  # before Linux 5.11, or the folder has mounts of its own
        _show(folder, target)


def _show(source: str, target: str) -> None:
    """Mount something read-only, with all that is mounted in it."""
    with suppress(FileExistsError):
        os.mkdir(target) if os.path.isdir(source) else kernel.write_file(target, b"")
    kernel.bind_mount(source, target, _RECURSIVE)
    kernel.make_read_only(target)


def _move_imports(old: str, new: str) -> None:
    """What is imported later must be found under the new root."""
    packages = [module.__path__ for module in list(sys.modules.values()) if hasattr(module, "__path__")]
    for search_path in (sys.path, *packages):
        search_path[:] = [path.replace(old, new, 1) for path in search_path]
    sys.path_importer_cache.clear()
