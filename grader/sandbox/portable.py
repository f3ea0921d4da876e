"""This is a runner for any system: plain subprocesses and threads, with no fork, `resource` or
/proc.

It confines nothing, which is fine for checking one's own code. It limits output and time, and
takes a third of the time that passes for CPU time, since it can't measure that.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import queue
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import IO

from grader.sandbox.job import (
    FILES_RISK,
    NETWORK_RISK,
    TEMPORARY,
    Job,
    Runner,
    SandboxError,
    Spec,
    base_environment,
    guest_command,
    lay_out,
)

_CPU_SHARE = 1 / 3
_START_SECONDS = 0.5  # not counted: starting a process can be slow
_QUIET_SECONDS = 0.4  # a program that says nothing for this long is taken to want input
_LAST_WORDS_SECONDS = 0.5


class PortableJob(Job):
    def __init__(
        self, spec: Spec, scratch: Path, folder: Path, process: subprocess.Popen[bytes]
    ) -> None:
        super().__init__(spec, folder)
        self._scratch = scratch
        self.touched = True
        self._process = process
        self._waited = -_START_SECONDS
        self._quiet = -_START_SECONDS
        self._heard: queue.Queue[tuple[bytes, bool]] = queue.Queue(maxsize=64)
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._closed = False
        self._open_streams = 0
        for stream, is_stdout in ((process.stdout, True), (process.stderr, False)):
            if stream is not None:
                self._open_streams += 1
                threading.Thread(target=self._read, args=(stream, is_stdout), daemon=True).start()
        threading.Thread(target=self._write, args=(process.stdin,), daemon=True).start()

    def send(self, data: bytes) -> None:
        self.wants_input, self._quiet = False, min(self._quiet, 0.0)
        self._unsent.put(data)

    def end_input(self) -> None:
        self.wants_input, self._quiet = False, -float("inf")
        self._unsent.put(None)

    def close(self) -> None:
        self._closed = True
        self.stop()
        self.end_input()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _read(self, stream: IO[bytes], is_stdout: bool) -> None:
        with stream:
            data = b"start"
            while data and not self._closed:
                data = stream.read(2**16)
                while not self._closed:
                    with contextlib.suppress(queue.Full):
                        self._heard.put((data, is_stdout), timeout=0.1)
                        break

    def _write(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stream:
            while (data := self._unsent.get()) is not None:
                while data:
                    data = data[stream.write(data) :]

    def _pump(self, timeout: float) -> None:
        began = time.monotonic()
        heard = self._take(timeout if self._open_streams else min(timeout, 0.002))
        passed = time.monotonic() - began
        self._waited += passed
        self._quiet = min(self._quiet, 0.0) if heard else self._quiet + passed
        self.wants_input = self.spec.watch_input and self._quiet > _QUIET_SECONDS
        if not heard and self._process.poll() is not None:
            while self._open_streams and self._take(_LAST_WORDS_SECONDS) and self.exit is None:
                pass
            self.stop()

    def _take(self, timeout: float) -> bool:
        try:
            data, is_stdout = self._heard.get(timeout=timeout)
        except queue.Empty:
            return False
        if data:
            self._took(data, is_stdout)
        else:
            self._open_streams -= 1
        return True

    def _inspect(self) -> bool:
        return False

    def _settle(self) -> None:
        for _ in range(self._heard.qsize()):
            self._take(0)

    def _cpu_seconds(self) -> float:
        return self._waited * _CPU_SHARE

    def _prompt(self) -> None:
        """Do nothing. Windows has no such signal, so its own timer must do."""

    def _kill(self) -> int:
        self._process.kill()
        return self._process.wait()


class PortableRunner(Runner):
    guards = "time and output limits only"
    risks = (FILES_RISK, NETWORK_RISK)

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="labgrader-portable-")).resolve()

    def remove(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self.remove(self.root)

    def start(self, spec: Spec) -> Job:
        scratch = self.new_folder()
        folder = lay_out(scratch, spec.files)
        orders = marshal.dumps((spec.limits.stack_mb, *spec.guest))
        command = spec.argv or guest_command("start", repr(orders.hex()))
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), os.path.normpath(folder / TEMPORARY))
        temporary["HOME"] = str(folder)
        # Compilers here may need the user's settings to find their parts, and programs their DLLs.
        inherited = dict(os.environ) if spec.argv else {}
        try:
            process = subprocess.Popen(
                [spec.called or command[0], *command[1:]],
                executable=command[0] if spec.called else None,
                bufsize=0,
                cwd=folder,
                env={**inherited, **base_environment(), **temporary, **spec.env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if spec.merge_stderr else subprocess.PIPE,
            )
        except OSError as error:
            self.remove(scratch)
            raise SandboxError(f"{command[0]} could not be started: {error.strerror}.") from None
        return PortableJob(spec, scratch, folder, process)
