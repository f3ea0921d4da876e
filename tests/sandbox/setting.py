"""Run a command in one of the settings that the sandbox must hold in.

    python setting.py NAME SHARED_FOLDER COMMAND...

The kernel really refuses what a setting lacks. Nothing outside this process tree is changed.
"""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

from grader.sandbox.seccomp import numbers

USER = 54321
LANDLOCK = ["landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self"]
SETTINGS = {  # name: (as root, system calls that fail)
    "user": (False, []),
    "user-without-namespaces": (False, ["unshare"]),
    "root-in-container": (True, ["unshare", "mount", *LANDLOCK]),
    "user-without-landlock": (False, LANDLOCK),
    "docker": (True, ["unshare", "mount", "personality"]),
    "listener-held": (False, []),
    "root-without-anything": (True, ["unshare", "mount", "seccomp", *LANDLOCK]),
}
CONTAINER_CAPABILITIES = 0xA80425FB  # Docker's default
NEW_MOUNTS, NEW_USER, BIND, RECURSIVE, PRIVATE = 0x20000, 0x10000000, 0x1000, 0x4000, 0x40000
libc = ctypes.CDLL(None, use_errno=True)


def must(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def become_ordinary(needed):
    """Root's own folders are closed to others, so show just the needed ones, in private."""
    held = {Path(path).resolve(): None for path in needed}
    closed = {
        next(p for p in reversed(path.parents) if not p.stat().st_mode & 1)
        for path in held
        if not all(p.stat().st_mode & 1 for p in path.parents)
    }
    if closed:
        must(libc.unshare(NEW_MOUNTS))
        must(libc.mount(None, b"/", None, RECURSIVE | PRIVATE, None))
        held = {path: os.open(path, os.O_PATH) for path in sorted(held)}
        for folder in closed:
            must(libc.mount(b"tmpfs", bytes(folder), b"tmpfs", 0, b"mode=755"))
        for path, fd in held.items():
            if closed & set(path.parents):
                path.mkdir(parents=True, exist_ok=True)
                must(
                    libc.mount(b"/proc/self/fd/%d" % fd, bytes(path), None, BIND | RECURSIVE, None)
                )
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)


def become_container_root():
    if os.geteuid():
        uid, gid = os.geteuid(), os.getegid()
        must(libc.unshare(NEW_USER))
        for name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"0 {uid} 1"),
            ("gid_map", f"0 {gid} 1"),
        ):
            Path("/proc/self", name).write_text(text)
    for capability in range(41):
        if not CONTAINER_CAPABILITIES >> capability & 1:
            libc.prctl(24, capability, 0, 0, 0)  # PR_CAPBSET_DROP, which binds after exec


def refuse(calls):
    steps = [(0x20, 0, 0, 0)]
    for name in calls:
        error = errno.EPERM if name in ("unshare", "mount", "personality") else errno.ENOSYS
        steps += [(0x15, 0, 1, numbers()[name]), (0x06, 0, 0, 0x50000 | error)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    program = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in steps))
    must(libc.prctl(38, 1, 0, 0, 0))
    must(libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0))


def hold_listener():
    """As WSL2 does with mirrored networking. The kernel allows one to a line of processes."""
    program = ctypes.create_string_buffer(struct.pack("=HBBI", 0x06, 0, 0, 0x7FFF0000))
    header = struct.pack("HP", 1, ctypes.addressof(program))
    must(listener := libc.syscall(numbers()["seccomp"], 1, 8, header))
    os.set_inheritable(listener, True)


if __name__ == "__main__":
    name, shared, *command = sys.argv[1:]
    as_root, calls = SETTINGS[name]
    numbers()
    if as_root:
        become_container_root()
    elif os.geteuid() == 0:
        for path in (Path(shared), *Path(shared).rglob("*")):
            os.lchown(path, USER, USER)
        become_ordinary([sys.base_prefix, sys.prefix, Path(__file__).parents[2], shared])
    os.chdir(shared)
    refuse(calls)
    if name == "listener-held":
        hold_listener()
    os.execv(command[0], command)
