"""This decides which files a job may use, and answers its calls on them.

Runtimes look at many files by themselves and do without them. If those counted, all failing work
would go to review. Nothing here decides whether a call is allowed.

Under Landlock the kernel keeps the job in, and most calls are only looked at on their way. The
grader itself makes those that Landlock does not cover, such as `chmod`. Without Landlock it is the
file broker, and makes them all.

For a call that the grader makes, the path is read from the job's memory once, resolved, judged and
then used, so the job can't change it in between. Nor can it lead a resolved path out of its scratch
folder, since it makes no links.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import glob
import os
import re
import site
import stat
import struct
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.sandbox import seccomp, usage
from grader.sandbox.guest import confine
from grader.sandbox.guest.chance import CHANCE_FOLDER
from grader.sandbox.guest.confine import LANDLOCK_READ_DIR, LANDLOCK_READ_FILE
from grader.sandbox.job import (
    CALL_SYSTEM,
    MAKE_LINK,
    PROCESSORS,
    REACH_OUTSIDE,
    SHARE_MEMORY,
    USE_LOCALE,
    USE_NETWORK,
    USERS_LOCALE,
    Spec,
)
from grader.sandbox.seccomp import WRITING, Listener, Request, numbers

# What any dynamically linked program needs.
SYSTEM = (
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/usr/share/zoneinfo",
    "/usr/lib/locale",
    "/usr/lib64",
    "/lib64",
    f"/usr/lib/{sysconfig.get_config_var('MULTIARCH') or ''}",
    f"/lib/{sysconfig.get_config_var('MULTIARCH') or ''}",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
)


def always_private() -> list[Path]:
    """List the folders that no job may read.

    Installed packages hold the bundled kit, and a checkout is one.
    """
    package = Path(__file__).resolve().parent.parent
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    return [package, package.parent, *map(Path, installed), Path(os.path.expanduser("~"))]


class Access:
    """These are the paths that a job may read.

    Landlock can only allow whole folders, so one that holds a private path is split up.

    A root that itself lies inside a private path, like an interpreter in a home folder, stays.
    """

    def __init__(self, roots: Iterable[str], private: Iterable[Path]) -> None:
        resolved = {os.path.realpath(root) for root in roots if os.path.exists(root)}
        self._private = {os.path.realpath(path) for path in private}
        for root in resolved:
            for pattern in ("*-packages", "python3*/*-packages", "lib/python3*/*-packages"):
                self._private.update(glob.glob(f"{glob.escape(root)}/{pattern}"))
        self.paths = frozenset(path for root in resolved for path in self._split(root))

    def including(self, folders: Iterable[str]) -> Access:
        wider = Access((), ())
        wider.paths = self.paths.union(folders)
        return wider

    def allows(self, path: str) -> bool:
        """Say whether a resolved path may be read."""
        while path not in self.paths and path:
            path = path.rpartition("/")[0]
        return bool(path)

    def _split(self, path: str) -> Iterator[str]:
        if path in self._private:
            return
        if not any(each.startswith(path.rstrip("/") + "/") for each in self._private):
            yield path
        elif os.access(path, os.R_OK):
            with os.scandir(path) as entries:
                children = [entry.path for entry in entries if not entry.is_symlink()]
            for child in children:
                yield from self._split(child)


_EXECUTE, _WRITE_FILE, _REMOVE_DIR, _REMOVE_FILE = 1, 1 << 1, 1 << 4, 1 << 5
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_SCRATCH = (
    LANDLOCK_READ_FILE
    | LANDLOCK_READ_DIR
    | _WRITE_FILE
    | _REMOVE_DIR
    | _REMOVE_FILE
    | _MAKE_DIR
    | _MAKE_FILE
    | _REFER
    | _TRUNCATE
)
_TCP, _SIGNALS_AND_SOCKETS = 0b11, 0b11


def landlock_version() -> int:
    """Give the Landlock ABI of this kernel, or 0."""
    return max(0, int(confine.libc.syscall(confine.LANDLOCK_CREATE, None, ctypes.c_size_t(0), 1)))


def landlock_ruleset(
    abi: int, readable: Iterable[str], scratch: str, executes: bool = False
) -> int:
    handled = (1 << {1: 13, 2: 14}.get(abi, 15)) - 1
    network = _TCP if abi >= 4 else 0
    scopes = _SIGNALS_AND_SOCKETS if abi >= 6 else 0
    attributes = struct.pack("=QQQ", handled, network, scopes)
    size = ctypes.c_size_t(len(attributes))
    fd = confine.checked(confine.libc.syscall(confine.LANDLOCK_CREATE, attributes, size, 0))
    try:
        for path in readable:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                _allow_beneath(fd, path, LANDLOCK_READ_FILE | LANDLOCK_READ_DIR | _EXECUTE)
        _allow_beneath(fd, os.devnull, (LANDLOCK_READ_FILE | _WRITE_FILE | _TRUNCATE) & handled)
        _allow_beneath(fd, scratch, (_SCRATCH | _EXECUTE if executes else _SCRATCH) & handled)
    except OSError:
        os.close(fd)
        raise
    return fd


def _allow_beneath(ruleset_fd: int, path: str, access: int) -> None:
    fd = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISDIR(os.fstat(fd).st_mode):
            access &= ~LANDLOCK_READ_DIR
        confine.allow_beneath(ruleset_fd, fd, access)
    finally:
        os.close(fd)


SHARED_MEMORY_FOLDER = "/dev/shm/"
MOST_OBJECTS = 256
_MFD_CLOEXEC = 1


def memory_file() -> int:
    """Make a file that exists only in memory. Not every build of Python has `os.memfd_create`."""
    made = confine.libc.syscall(numbers()["memfd_create"], b"labgrader", _MFD_CLOEXEC)
    return confine.checked(made)


class SharedMemory:
    """This keeps each object in the grader's hands, so that no other job can name it."""

    def __init__(self) -> None:
        self._named: dict[str, int] = {}
        self._files: list[int] = []  # also those that have lost their names, but may be in use

    def open(self, name: str, flags: int) -> int:
        """Give a new descriptor, as `open` does. Raises OSError."""
        if name not in self._named:
            if not flags & os.O_CREAT:
                raise OSError(errno.ENOENT, "")
            if self.is_full:
                raise OSError(errno.ENOSPC, "")
            self._named[name] = memory_file()
            self._files.append(self._named[name])
        elif flags & os.O_CREAT and flags & os.O_EXCL:
            raise OSError(errno.EEXIST, "")
        passed = flags & (os.O_ACCMODE | os.O_TRUNC | os.O_APPEND)
        return os.open(f"/proc/self/fd/{self._named[name]}", passed)

    @property
    def is_full(self) -> bool:
        return max(len(self._files), len(self._named)) >= MOST_OBJECTS

    def link(self, name: str, new_name: str) -> None:
        if name not in self._named:
            raise OSError(errno.ENOENT, "")
        if new_name in self._named:
            raise OSError(errno.EEXIST, "")
        if self.is_full:
            raise OSError(errno.ENOSPC, "")
        self._named[new_name] = self._named[name]

    def unlink(self, name: str) -> None:
        if self._named.pop(name, None) is None:
            raise OSError(errno.ENOENT, "")

    def make_room(self, members: Callable[[], list[int]]) -> None:
        """Let go of what is no longer used, if the next object would not fit otherwise."""
        if len(self._files) >= MOST_OBJECTS - 1:
            self._forget_unused(members())

    def size(self, pids: list[int]) -> int:
        """Count the bytes that these processes, or a name, still hold."""
        self._forget_unused(pids)
        return sum(os.fstat(fd).st_size for fd in self._files)

    def _forget_unused(self, pids: list[int]) -> None:
        nameless = set(self._files).difference(self._named.values())
        in_use = usage.memory_files(pids) if nameless else set()
        for fd in nameless:
            if os.fstat(fd).st_ino not in in_use:
                self._files.remove(fd)
                os.close(fd)

    def close(self) -> None:
        self._named.clear()
        while self._files:
            os.close(self._files.pop())


_OWN_STREAMS = re.compile(r"/dev/(?:null|tty|stdin|stdout|stderr|fd/\d+)|/proc/.*")
# What the C library, Python and its usual packages, and the JVM try for themselves.
_PROBED = re.compile(
    r"""/sys/.* | /proc/(?:sys|net|self|thread-self)(?:/.*)? | /proc/(?:stat|filesystems|mounts)
    | /dev/(?:null|tty|stdin|stdout|stderr|fd(?:/\d+)?)
    | /etc/(?:ld\.so\..*|nsswitch\.conf|host\.conf|gai\.conf|locale\.alias|timezone|inputrc)
    | /etc/(?:ssl|pki|crypto-policies|fonts|terminfo|python[^/]*|ipython|jupyter)(?:/.*)?
    | /usr/(?:local/)?share/(?:locale|locale-langpack|fonts|terminfo)(?:/.*)?
    | .*/(?:site|dist)-packages(?:/.*)? | .*/(?:ssl|terminfo)/.* | .*\.so(?:\.[\d.]+)?""",
    re.VERBOSE,
)
# Shells, `make` and other programs that a suite starts look at far more.
_SYSTEM_FOLDER = re.compile(r"/(?:dev|etc|lib\w*|proc|run|sys|var|usr(?!/share/dict))(?:/.*)?")
# The C library reads the first, and then these to name a file's owner, as `tarfile` has it do.
NAME_SERVICES, USER_LISTS = "/etc/nsswitch.conf", ("/etc/passwd", "/etc/group")
_NAME_LOOKUP = ("/etc/hosts", "/etc/resolv.conf")
_LOCALE_FILE = re.compile(r".*/lib/locale/([^/]+)/(LC_\w+)")
_GRADER = os.path.dirname(os.path.dirname(os.path.realpath(__file__))) + os.sep
_SCREEN_COMMAND = re.compile(rb"(?i)\s*(?:\0|(?:cls|clear|pause|color|title|chcp|mode|stty)\b)")


def refusal_of_write(path: str) -> str:
    """Give the refusal to note for a change outside the scratch folder, if there is one."""
    # In a folder that does not exist, it fails without our doing.
    if _OWN_STREAMS.fullmatch(path) or not os.path.isdir(os.path.dirname(path)):
        return ""
    return REACH_OUTSIDE


def refusal_of_read(path: str, access: Access, scratch: str, spec: Spec) -> str:
    """Give the refusal to note for a read outside the scratch folder, if there is one."""
    if locale := _LOCALE_FILE.fullmatch(path):
        return _refusal_of_locale(path, name=locale[1], category=locale[2])
    if access.allows(path) or not os.path.exists(path) or _PROBED.fullmatch(path):
        return ""
    real = os.path.realpath(path)
    if access.allows(real) or real.startswith(_GRADER):  # tracebacks quote our own files
        return ""
    if spec.executes and _SYSTEM_FOLDER.fullmatch(path):
        return ""
    # Test runners and importers list the folders above their own.
    above = f"{real.rstrip('/')}/"
    if any(each.startswith(above) for each in (scratch, *access.paths)):
        return ""
    return USE_NETWORK if path in _NAME_LOOKUP else REACH_OUTSIDE


def _refusal_of_locale(path: str, name: str, category: str) -> str:
    if name.startswith("C."):
        return USERS_LOCALE if category in ("LC_NUMERIC", "LC_MONETARY") else ""
    # The C library tries `en_US.UTF-8` in ever shorter forms, and gives up after `en`.
    is_last_try = name != "C" and not re.search(r"[_.@]", name)
    return USE_LOCALE if is_last_try and not os.path.exists(path) else ""


def sets_up_screen(request: Request) -> bool:
    """Say whether an `execve` is one like `system("cls")`, which no result depends on."""
    with contextlib.suppress(OSError, struct.error):
        for address in struct.unpack("4P", request.read(request.arguments[1], 32))[2:]:
            if _SCREEN_COMMAND.match(request.read(address, 40)):  # after `sh -c`, or `sh -c --`
                return True
    return False


_AT_FDCWD, _AT_REMOVEDIR = -100, 0x200
_UTIME_NOW, _UTIME_OMIT = 2**30 - 1, 2**30 - 2
_PATH_MAX = 4096
_MOST_CHANCES = 200
_STANDARD = {"/dev/stdin": "0", "/dev/stdout": "1", "/dev/stderr": "2"}
_OWN_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_OWN_PROC = re.compile(r"/proc/(?:self|thread-self)/(maps|stat|statm|status|cmdline|environ|auxv)")
_PROCESSOR_LIST = "/sys/devices/system/cpu/online"
_PASSED_FLAGS = WRITING | os.O_APPEND | os.O_EXCL | os.O_DIRECTORY | os.O_NONBLOCK
_LISTABLE = stat.S_IRUSR | stat.S_IXUSR


@dataclass(frozen=True)
class FileGuard:
    """This is what a job may do with files."""

    access: Access
    scratch: str
    is_brokered: bool


def may_write(request: Request) -> bool:
    position = seccomp.OPENS.get(request.name)
    return position is None or bool(request.integer(position) & WRITING)


def first_path(request: Request) -> str:
    """Give the path that a call names first, or nothing. No guard may rest on it."""
    with contextlib.suppress(_Unreadable, OSError):
        return _Call(request).path()
    return ""


class FileCalls:
    def __init__(self, listener: Listener, guard: FileGuard, spec: Spec, chance: set[str]) -> None:
        self._listener, self._guard, self._spec, self._chance = listener, guard, spec, chance
        self._has_set_modes = self._looks_up_users = False
        self.shared_memory = SharedMemory()

    def decide(self, request: Request) -> None:
        call = _Call(request)
        try:
            if request.name in seccomp.OPENS or request.name == "creat":
                self._open(call)
            elif request.name in seccomp.LINKS:
                self._link(call)
            elif request.name in seccomp.ALTERS:
                self._alter(call)
            else:
                self._change(call)
        except _Unreadable:
            self._decide_unseen(request)
        except OSError as error:
            self._listener.refuse(request, error.errno or errno.EACCES)
        except (OverflowError, ValueError, struct.error):
            self._listener.refuse(request, errno.EINVAL)

    def _decide_unseen(self, request: Request) -> None:
        """Answer a call whose path can't be read.

        The address is bad, or the kernel does not let the grader read the job's memory.
        """
        if request.name in seccomp.LINKS or request.name in seccomp.ALTERS:
            self._spec.refusals.add(MAKE_LINK if request.name in seccomp.LINKS else CALL_SYSTEM)
            self._listener.refuse(request)
        elif self._guard.is_brokered:
            self._listener.refuse(request, errno.EFAULT)
        else:
            self._listener.allow(request)

    def _open(self, call: _Call) -> None:
        request = call.request
        position = seccomp.OPENS.get(request.name)
        flags = request.integer(position) if position else os.O_CREAT | os.O_WRONLY | os.O_TRUNC
        if flags & os.O_TRUNC and not flags & (os.O_WRONLY | os.O_RDWR):
            raise OSError(errno.EACCES, "")  # early Landlock would let it empty the file
        path = call.path()
        if (stand_in := self._stand_in(call, path, flags)) is not None:
            self._listener.answer_with_file(request, stand_in, flags)
            return
        self._looks_up_users |= path == NAME_SERVICES
        is_lookup = self._looks_up_users and path in USER_LISTS and flags & os.O_CLOEXEC
        if not flags & os.O_PATH and not is_lookup:
            self._note(path, writing=bool(flags & WRITING))
            self._insist_on_mode(path, flags)
        if self._guard.is_brokered:
            mode = request.integer(position + 1 if position else 1)
            self._listener.answer_with_file(request, self._open_for(call, path, flags, mode), flags)
        else:
            self._listener.allow(request)

    def _stand_in(self, call: _Call, path: str, flags: int) -> int | None:
        """Open one of the files that a job gets from the grader, and not from the machine."""
        if path.startswith(CHANCE_FOLDER):
            if len(self._chance) < _MOST_CHANCES:
                self._chance.add(path.removeprefix(CHANCE_FOLDER))
            raise OSError(errno.ENOENT, "")
        if path.startswith(SHARED_MEMORY_FOLDER):
            if self.shared_memory.is_full:
                self._spec.refusals.add(SHARE_MEMORY)
            return self.shared_memory.open(path, flags)
        if path == _PROCESSOR_LIST and not flags & WRITING:
            reading, writing = os.pipe()
            os.write(writing, b"0-%d\n" % (PROCESSORS - 1))
            os.close(writing)
            return reading
        # Landlock lets only a job's first process see its own. valgrind and sanitizers need them.
        if self._spec.executes and not flags & WRITING and (own := _OWN_PROC.fullmatch(path)):
            return os.open(f"{call.proc}/{own[1]}", os.O_RDONLY)
        return None

    def _note(self, path: str, *, writing: bool) -> None:
        """Record a call that is about to be refused. No guard rests on this."""
        path = os.path.normpath(path)
        if self._spec.tools or self._is_inside(path):
            return
        if writing:
            refusal = refusal_of_write(path)
        else:
            refusal = refusal_of_read(path, self._guard.access, self._guard.scratch, self._spec)
        if refusal:
            self._spec.refusals.add(refusal)

    def _insist_on_mode(self, path: str, flags: int) -> None:
        """Refuse what a file's mode forbids.

        Root may open any file, but a mark must not depend on who grades.
        """
        if not self._has_set_modes or not self._is_inside(os.path.normpath(path)):
            return
        needed = {os.O_RDONLY: stat.S_IRUSR, os.O_WRONLY: stat.S_IWUSR}.get(
            flags & os.O_ACCMODE, stat.S_IRUSR | stat.S_IWUSR
        )
        with contextlib.suppress(FileNotFoundError):
            if os.stat(path).st_mode & needed != needed:
                raise OSError(errno.EACCES, "")

    def _open_for(self, call: _Call, given: str, flags: int, mode: int) -> int:
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "")
        if number := _STANDARD.get(given) or _descriptor_in(given):
            return _reopen_pipe(f"{call.proc}/fd/{number}", flags)
        if own := _OWN_PROC.fullmatch(given):
            return os.open(f"{call.proc}/{own[1]}", os.O_RDONLY)
        path = os.path.realpath(given)
        if not self._is_inside(path) and path != os.devnull:
            # A missing file or folder is said to be so.
            os.lstat(os.path.dirname(path) if flags & os.O_CREAT else path)
            if flags & WRITING or not self._guard.access.allows(path):
                raise OSError(errno.EACCES, "")
        mode = call.masked(mode) if flags & os.O_CREAT else 0
        return os.open(path, flags & _PASSED_FLAGS | os.O_NOFOLLOW | os.O_NOCTTY, mode)

    def _link(self, call: _Call) -> None:
        """Answer a call that makes a link.

        Links are refused, except that `sem_open` names a semaphore with one.
        """
        if call.request.name in ("link", "linkat"):
            names = (call.path(), call.path())
            if all(name.startswith(SHARED_MEMORY_FOLDER) for name in names):
                self.shared_memory.link(*names)
                self._listener.answer(call.request, 0)
                return
        self._spec.refusals.add(MAKE_LINK)
        self._listener.refuse(call.request)

    def _change(self, call: _Call) -> None:
        """Make, rename or remove something."""
        request, name, path = call.request, call.request.name, call.path()
        if name.startswith("unlink") and path.startswith(SHARED_MEMORY_FOLDER):
            self.shared_memory.unlink(path)
            self._listener.answer(request, 0)
            return
        if name.startswith("mkdir") and os.path.lexists(path):
            raise OSError(errno.EEXIST, "")
        if not name.startswith("mkdir"):
            os.lstat(path)  # what is not there is no loss
        self._note(path, writing=True)
        target = call.path() if name.startswith("rename") else path
        self._note(target, writing=True)
        if not self._guard.is_brokered:
            self._listener.allow(request)
            return
        path = self._writable(path)
        if name.startswith("mkdir"):
            os.mkdir(path, call.masked(call.integer()))
        elif name.startswith("rename"):
            if name == "renameat2" and call.integer():
                raise OSError(errno.EINVAL, "")
            os.rename(path, self._writable(target))
        elif name == "rmdir" or (name == "unlinkat" and call.integer() & _AT_REMOVEDIR):
            os.rmdir(path)
        else:
            os.unlink(path)
        self._listener.answer(request, 0)

    def _alter(self, call: _Call) -> None:
        """Set a file's mode, size or times, through a descriptor that pins the file."""
        name = call.request.name
        held = os.open(call.file(), os.O_PATH)
        try:
            pinned = f"/proc/self/fd/{held}"
            place = os.readlink(pinned)
            if not place.startswith("/") or place.startswith("/memfd:"):
                pass  # a pipe or shared memory, whose mode and times nothing reads
            elif not place.startswith(f"{self._guard.scratch}/"):
                self._spec.refusals.add(REACH_OUTSIDE)
                raise OSError(errno.EPERM, "")
            elif "chmod" in name:
                self._set_mode(pinned, call.integer() & 0o777)
            elif name == "truncate":
                self._set_size(pinned, call.word())
            else:
                os.utime(pinned, ns=call.times(os.fstat(held)))
        finally:
            os.close(held)
        self._listener.answer(call.request, 0)

    def _set_mode(self, path: str, mode: int) -> None:
        self._has_set_modes = True
        if os.path.isdir(path) and mode & _LISTABLE != _LISTABLE:
            self._spec.refusals.add(CALL_SYSTEM)  # the grader must be able to measure the folder
            mode |= _LISTABLE
        os.chmod(path, mode)

    def _set_size(self, path: str, size: int) -> None:
        # One byte over the limit is enough for it to show.
        os.truncate(path, min(size, self._spec.limits.disk_mb * 2**20 + 1))

    def _writable(self, given: str) -> str:
        path = os.path.realpath(given)
        if not path.startswith(f"{self._guard.scratch}/"):
            raise OSError(errno.EACCES, "")
        return path

    def _is_inside(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self._guard.scratch}/")


def _descriptor_in(path: str) -> str:
    found = _OWN_DESCRIPTOR.fullmatch(path)
    return found[1] if found else ""


def _reopen_pipe(link: str, flags: int) -> int:
    held = os.open(link, os.O_PATH)
    try:
        if not stat.S_ISFIFO(os.fstat(held).st_mode):
            raise OSError(errno.EACCES, "")
        mode = os.O_WRONLY if flags & WRITING else os.O_RDONLY
        fd = os.open(f"/proc/self/fd/{held}", mode | os.O_NONBLOCK)
    finally:
        os.close(held)
    os.set_blocking(fd, True)
    return fd


class _Unreadable(Exception):
    """An argument could not be read from the job's memory."""


class _Call:
    """This takes the arguments of a call, one after another."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.proc = f"/proc/{request.task}"
        self._has_folders = request.name.endswith(("at", "at2")) and request.name != "creat"
        self._next = 0

    def word(self) -> int:
        self._next += 1
        return self.request.arguments[self._next - 1]

    def integer(self) -> int:
        self._next += 1
        return self.request.integer(self._next - 1)

    def path(self) -> str:
        folder = self.integer() if self._has_folders else _AT_FDCWD
        name, ended, _ = self._read(self.word(), _PATH_MAX).partition(b"\0")
        if not ended or not name:
            raise OSError(errno.ENOENT if ended else errno.ENAMETOOLONG, "")
        if name.startswith(b"/"):
            return os.fsdecode(name)
        try:
            base = os.readlink(f"{self.proc}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}")
        except OSError:
            raise _Unreadable from None
        if not base.startswith("/"):
            raise OSError(errno.ENOTDIR, "")
        return os.path.join(base, os.fsdecode(name))

    def file(self) -> str:
        """Give a path to a file that the call names by a path or by a descriptor."""
        if self.request.name == "fchmod":
            return f"{self.proc}/fd/{self.integer()}"
        if self._has_folders and self.request.arguments[1] == 0:
            descriptor, _ = self.integer(), self.word()
            return f"{self.proc}/fd/{descriptor}"
        path = self.path()
        number = _descriptor_in(path)  # the C library's `lchmod` goes this way
        return f"{self.proc}/fd/{number}" if number else path

    def times(self, now: os.stat_result) -> tuple[int, int]:
        """Give the times of access and change that the call asks for, in nanoseconds."""
        address, present = self.word(), time.time_ns()
        if address == 0:
            return present, present
        if self.request.name == "utime":
            accessed, changed = struct.unpack("2q", self._read(address, 16))
            return accessed * 10**9, changed * 10**9
        unit = 1 if self.request.name == "utimensat" else 1000

        def nanoseconds(seconds: int, fraction: int, old: int) -> int:
            special = {_UTIME_NOW: present, _UTIME_OMIT: old}
            return special.get(fraction, seconds * 10**9 + fraction * unit)

        asked = struct.unpack("4q", self._read(address, 32))
        return (
            nanoseconds(asked[0], asked[1], now.st_atime_ns),
            nanoseconds(asked[2], asked[3], now.st_mtime_ns),
        )

    def masked(self, mode: int) -> int:
        """Apply the caller's umask."""
        with open(f"{self.proc}/status", "rb") as status:
            mask = re.search(rb"\nUmask:\s+(\d+)", status.read())
        return mode & 0o777 & ~(int(mask[1], 8) if mask else 0o022)

    def _read(self, address: int, size: int) -> bytes:
        try:
            return self.request.read(address, size)
        except OSError:
            raise _Unreadable from None
