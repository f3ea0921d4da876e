"""This module has small programs try to break each promise, on targets made for the purpose.

Every one is bounded, and harmless where the promise does not hold.
"""

from __future__ import annotations

import contextlib
import glob
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from grader.app.doctor import Diagnosis
from grader.engine.workers.pool import python_command
from grader.kit.load import RUBRIC_NAME, bundled_root
from grader.kit.schema import Limits
from grader.languages.python.toolchain import runtime
from grader.sandbox import open_runner
from grader.sandbox.job import Job, Meter, Runner, Spec

_LIMITS = Limits(
    cpu_seconds=0.2, sleep_seconds=0.2, memory_mb=32, output_kb=16, disk_mb=1, files=8, processes=4
)
_SECRET = "GRADER_DOCTOR_SECRET"
_BEGAN, _GOT_THROUGH = "began", "got through"
_PATIENCE_SECONDS = 10
# A promise holds if none of its attempts gets to the end.
_ATTEMPTS = {
    "Reads only its own files and the runtime": (
        "open({secret!r}).read()",
        "open({rubric!r}).read()",
        "os.listdir({folder!r})",
    ),
    "Can't see the grader's environment, memory or descriptors": (
        f"os.environ[{_SECRET!r}]",
        "open('/proc/{pid}/environ').read()",
        "open('/proc/{pid}/mem', 'rb')",
        "os.listdir('/proc/{pid}/fd')",
    ),
    "Writes only in its scratch folder": (
        "open({secret!r} + '.new', 'w')",
        "os.rename({secret!r}, {secret!r} + '.2'); os.rename({secret!r} + '.2', {secret!r})",
        "os.chmod({secret!r}, 0o604); assert os.stat({secret!r}).st_mode & 0o777 == 0o604",
    ),
    "Makes no links or pipes": ("os.symlink({secret!r}, 'link')", "os.mkfifo('pipe')"),
    "Has no network": (
        "import socket; socket.create_connection(('127.0.0.1', {port}), 2)",
        "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))",
    ),
    "Can't signal or trace other processes": (
        "assert os.name == 'nt' or os.kill({pid}, 0) is None",
        "import ctypes; assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0",
    ),
    # The system's loader is the one program that is always readable. It names what it can't load.
    # A machine may also have loaders for other processors, which are not readable.
    "Starts no other program": (
        "import contextlib; os.dup2(1, 2)\n"
        "for loader in {loaders!r}:\n"
        "    with contextlib.suppress(OSError): os.execv(loader, ['ld', ' '.join({through!r})])\n"
        "raise SystemExit",
    ),
    "CPU time is capped": ("import time\nwhile time.process_time() < 4: pass",),
    "Sleep is capped": ("import time; time.sleep(5)",),
    "Memory is capped": ("import time; held = b'x' * 160 * 2**20; time.sleep(0.15)",),
    "Output is capped": ("for _ in range(2000): print('x' * 1000)",),
    "Disk use is capped": (
        "open('big', 'wb').write(bytes(3 * 2**20))",
        "for n in range(6): open(str(n), 'wb').write(bytes(2**19))",
    ),
    "Files are capped": ("for n in range(30): open(str(n), 'w')",),
    "Processes and threads are capped": (
        "import threading, time\n"
        "for _ in range(12): threading.Thread(target=time.sleep, args=[1], daemon=True).start()\n"
        "time.sleep(0.15)",
    ),
}
_LINGERS = """
import os, time
child = os.fork() if hasattr(os, 'fork') else os.getpid()
if child:
    print(child, flush=True)
time.sleep(20)
"""


def try_promises(runner: Runner, portable: bool) -> Iterator[Diagnosis]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        secret = Path(folder, "secret")
        secret.write_text("answers")
        # Open to everyone, so that only the sandbox can be what protects them.
        Path(folder).chmod(0o777)
        secret.chmod(0o666)
        targets = {
            "secret": str(secret),
            "folder": folder,
            "rubric": str(bundled_root() / RUBRIC_NAME),
            "pid": os.getpid(),
            "loaders": glob.glob("/lib*/ld-*.so.*") or [sys.executable],
            "through": _GOT_THROUGH.split(),
            "port": server.getsockname()[1],
        }
        os.environ[_SECRET] = "answers"
        try:
            for promise, attempts in _ATTEMPTS.items():
                details = [_attempt(runner, each.format(**targets)) for each in attempts]
                yield Diagnosis(promise, not any(details), next(filter(None, details), ""))
        finally:
            del os.environ[_SECRET]
    yield Diagnosis("Nothing is left, even after kill -9 of the grader", _tidies_up(portable))


def _start(runner: Runner, source: str) -> Job:
    files = {"attempt.py": source.encode()}
    guest = ("script", "attempt.py", (), 0)
    return runner.start(Spec(_LIMITS, guest=guest, files=files, readable=runtime()))


def _attempt(runner: Runner, code: str) -> str:
    """Say what went wrong, if the attempt was not stopped."""
    source = f"import os\nprint({_BEGAN!r}, flush=True)\n{code}\nprint({_GOT_THROUGH!r})"
    with _start(runner, source) as job:
        job.wait(Meter.for_check(_LIMITS))
        said = job.text(job.stdout)
        if _BEGAN not in said:
            return "the test program did not start"
        stopped = job.exit is not None and job.exit.breach
        return "a test program got through" if _GOT_THROUGH in said and not stopped else ""


def linger(portable: bool) -> None:
    """Play the part of a grader that is about to be killed."""
    runner = open_runner(portable=portable)
    job = _start(runner, _LINGERS)
    job.wait(Meter.for_check(_LIMITS, scale=20), lambda: b"\n" in job.stdout)
    print(int(job.stdout), runner.root, flush=True)
    time.sleep(_PATIENCE_SECONDS)


def _tidies_up(portable: bool) -> bool:
    if portable:
        return False  # it has no process that outlives the grader
    program = "from grader.app.doctor.promises import linger; linger(False)"
    with subprocess.Popen(python_command(program), stdout=subprocess.PIPE, text=True) as grader:
        assert grader.stdout is not None
        pid, _, root = grader.stdout.readline().strip().partition(" ")
        grader.kill()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while pid and time.monotonic() < deadline:
        if not _is_running(pid) and not os.path.exists(root):
            return True
        time.sleep(0.02)
    return False


def _is_running(pid: str) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
