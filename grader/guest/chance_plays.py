"""Playing a Python program under a given chance: once, or many times from a fork server.

chance/server.py describes the messages, and chance/native/plays.c serves compiled programs alike.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import io
import mmap
import os
import signal
import struct
import sys
from collections.abc import Sequence
from typing import Any

from . import frames, script, wire
from .chance import MOST_SEEDS, WORLD, take_control

MOST_DRAWS, MOST_ASKS, MOST_OUTPUT = 512, 32, 32768
FINISHED, WAITING, CRASHED, TIMED_OUT, OVERFLOWED = range(5)
ORDER = struct.Struct("<4I")  # seed, milliseconds of CPU time, chosen draws, bytes to type
# Ending, draws made, seeds, asks, bytes printed; then the seeds, and where in the output it asked.
RECORD = struct.Struct(f"<{5 + MOST_SEEDS + MOST_ASKS}I")
_MOST_REPLY = wire.MAX_MESSAGE // 8


def whole_words(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


class _Keyboard(io.FileIO):
    def readinto(self, buffer: Any) -> int | None:
        WORLD.wait_for_typing()
        return super().readinto(buffer)


def play_once(imports: list[str], seed: int, draws: Sequence[int], file: str, *rest: Any) -> int:
    take_control(imports)
    folder = script.begin(file, *rest, keyboard=_Keyboard(0, closefd=False))
    WORLD.begin(seed, draws)
    return script.run_as_main(file, folder)


class _Typist(io.RawIOBase):
    """Types a line whenever the play asks, and keeps the play's record."""

    def __init__(self) -> None:
        import fcntl
        import termios

        self._printed = lambda: fcntl.ioctl(1, termios.FIONREAD, bytes(4))
        self.record = mmap.mmap(-1, RECORD.size)
        self.lines: list[bytes] = []
        self._asks: list[int] = []

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        WORLD.wait_for_typing()
        self._asks.append(int.from_bytes(self._printed(), sys.byteorder))
        if not self.lines:
            self.end(WAITING)
        line = self.lines.pop(0)[: len(buffer)]
        buffer[: len(line)] = line
        self.note(CRASHED)  # which stands unless it ends in good order
        return len(line)

    def note(self, ending: int) -> None:
        seeds, asks = WORLD.seeds, self._asks[:MOST_ASKS]
        counts = (ending, min(WORLD.drawn, 2**31), len(seeds), len(asks), 0)
        padded = (*seeds, *[0] * (MOST_SEEDS - len(seeds)), *asks, *[0] * (MOST_ASKS - len(asks)))
        RECORD.pack_into(self.record, 0, *counts, *padded)

    def end(self, ending: int) -> None:
        self.note(ending)
        os._exit(0)


class _Server:
    def __init__(self, imports: list[str], file: str, arguments: list[str], packages: str) -> None:
        self._requests, self._replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        self._output, sink = os.pipe()
        for fd in (self._output, sink):
            os.set_blocking(fd, False)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        take_control(imports)
        self._file, self._typist = file, _Typist()
        self._folder = script.begin(file, arguments, 0, packages, keyboard=self._typist)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        self._code = script.compile_file(file)
        for name in imports:
            if name in sys.stdlib_module_names and not os.path.exists(f"{name}.py"):
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
        self._printed()
        gc.freeze()

    def serve(self) -> None:
        while header := self._requests.read(wire.HEADER):
            orders = io.BytesIO(self._requests.read(int.from_bytes(header, "little")))
            reply, ending = bytearray(), FINISHED
            while (
                ending < TIMED_OUT
                and len(reply) < _MOST_REPLY
                and (head := orders.read(ORDER.size))
            ):
                seed, milliseconds, count, size = ORDER.unpack(head)
                draws = struct.unpack(f"<{count}I", orders.read(4 * count))
                typed = orders.read(size + -size % 4)[:size]
                self._typist.note(CRASHED)
                if not (play := os.fork()):
                    self._play(seed, draws, typed, milliseconds / 1000)
                ending = self._conclude(play, reply)
            self._replies.write(wire.frame(bytes(reply)))
            self._replies.flush()

    def _play(self, seed: int, draws: Sequence[int], typed: bytes, seconds: float) -> None:
        try:
            os.close(self._requests.fileno())
            os.close(self._replies.fileno())
            self._typist.lines = typed.splitlines(keepends=True)
            WORLD.begin(seed, draws)
            frames.allow_cpu(seconds)
            script.run_as_main(self._file, self._folder, self._code)
            self._typist.end(FINISHED)
        finally:
            os._exit(1)

    def _conclude(self, play: int, reply: bytearray) -> int:
        status = os.waitstatus_to_exitcode(os.waitpid(play, 0)[1])
        ending, drawn, seeds, asks, _, *rest = RECORD.unpack(self._typist.record)
        output = self._printed()
        if len(output) > MOST_OUTPUT:
            ending, output = OVERFLOWED, output[:MOST_OUTPUT]
        elif status == -signal.SIGPROF:
            ending = TIMED_OUT
        elif script.TRACEBACK.encode() in output:
            ending = CRASHED
        reply += RECORD.pack(ending, drawn, seeds, asks, len(output), *rest) + whole_words(output)
        return int(ending)

    def _printed(self) -> bytes:
        try:
            return os.read(self._output, 4 * MOST_OUTPUT)
        except BlockingIOError:
            return b""


def serve(imports: list[str], file: str, arguments: list[str], packages: str) -> int:
    _Server(imports, file, arguments, packages).serve()
    return 0
