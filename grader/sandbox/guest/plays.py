"""This plays a Python program under a given chance: once, or many times from a fork server.

engine/randomness/server.py describes the messages, and control.c serves compiled programs alike.
"""

from __future__ import annotations

import builtins
import contextlib
import dis
import gc
import importlib
import io
import os
import signal
import struct
import sys
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NoReturn

from . import frames, script, wire
from .randomness import MOST_SEEDS, WORLD, take_control

MOST_DRAWS, MOST_ASKS, MOST_OUTPUT = 512, 32, 32768
FINISHED, WAITING, CRASHED, TIMED_OUT, OVERFLOWED = range(5)
ORDER = struct.Struct("<4I")  # seed, milliseconds of CPU time, chosen draws, bytes to type
# Ending, draws made, seeds, asks, bytes printed; then the seeds, and where in the output it asked.
RECORD = struct.Struct(f"<{5 + MOST_SEEDS + MOST_ASKS}I")
_MOST_REPLY = wire.MAX_MESSAGE // 8
_NEXT_WORKER = 99
_LAST_WORDS_SECONDS = 0.5
_PLAIN_MODULES = frozenset(
    "__future__ abc collections copy dataclasses datetime enum functools itertools math operator "
    "os random re secrets string sys textwrap time typing".split()
)
_LASTING_EVENTS = ("os.", "sys.settrace", "sys.setprofile", "sys.addaudithook")
_real_process = os.getpid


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
    """This types a line whenever the play asks for one."""

    def __init__(self, server: _Server, typed: bytes) -> None:
        self._server, self._lines = server, typed.splitlines(keepends=True)

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        WORLD.wait_for_typing()
        self._server.note_ask()
        if not self._lines:
            self._server.abandon(WAITING)
        line = self._lines.pop(0)[: len(buffer)]
        buffer[: len(line)] = line
        return len(line)


class _Server:
    """This makes many plays.

    A fork costs ten times what a play does, so plays follow one another in one worker.

    A new worker takes over after a play that has left a trace, or that can't be unwound. With a
    module whose state we can't see, that is after every play.
    """

    def __init__(self, imports: list[str], file: str, arguments: list[str], packages: str) -> None:
        self._requests, self._replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        self._output, sink = os.pipe()
        for fd in (self._output, sink):
            os.set_blocking(fd, False)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        self._file, self._arguments, self._folder = file, arguments, os.getcwd()
        self._code = script.compile_file(file)
        self._has_traces = not _imports_are_plain(self._code)
        self._reply, self._printed = bytearray(), bytearray()
        self._asks: list[int] = []
        self._worker = 0
        script.prepare(packages)
        take_control(imports)
        for name in imports:
            if name in sys.stdlib_module_names and not _is_own(name):
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
        self._take_output()
        modules = (sys.modules[name] for name in imports if name in sys.modules and name != "sys")
        spaces = [vars(module) for module in (*modules, builtins)]
        self._untouched = [(space, dict(space)) for space in spaces]
        self._settings = _settings()
        gc.freeze()

    def serve(self) -> None:
        while worker := os.fork():
            if os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]) != _NEXT_WORKER:
                return
        self._worker = _real_process()
        sys.addaudithook(self._audit)
        signal.signal(signal.SIGPROF, lambda *_: self.abandon(TIMED_OUT))
        while header := self._requests.read(wire.HEADER):
            request = self._requests.read(int.from_bytes(header, "little"))
            for order in _orders_in(request):
                ending = self._play(*order)
                if self._has_left_traces():
                    self.abandon(ending)
                if self._record(ending) == OVERFLOWED or len(self._reply) > _MOST_REPLY:
                    break
            self._send()

    def note_ask(self) -> None:
        self._take_output()
        self._asks.append(len(self._printed))

    def abandon(self, ending: int) -> NoReturn:
        """Reply with the plays so far. An exception could be swallowed by the student's code."""
        frames.allow_cpu(0)
        self._record(ending)
        self._send()
        os._exit(_NEXT_WORKER)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            self._has_traces |= not isinstance(path, int) and bool(flags & os.O_ACCMODE)
        elif event.startswith(_LASTING_EVENTS) and event not in ("os.listdir", "os.system"):
            self._has_traces = True

    def _has_left_traces(self) -> bool:
        if self._has_traces or _settings() != self._settings:
            return True
        return any(now != was for now, was in self._untouched)

    def _play(self, seed: int, seconds: float, draws: Sequence[int], typed: bytes) -> int:
        self._asks.clear()
        self._printed.clear()
        sys.argv = [self._file, *self._arguments]
        script.open_streams(_Typist(self, typed))
        WORLD.begin(seed, draws)
        frames.allow_cpu(seconds)
        # This one kills, should the program be stuck where no handler can run.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds + _LAST_WORDS_SECONDS)
        status = script.run_as_main(self._file, self._folder, self._code)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        frames.allow_cpu(0)
        self._take_output()
        return CRASHED if status and script.TRACEBACK.encode() in self._printed else FINISHED

    def _record(self, ending: int) -> int:
        self._take_output()
        ending = OVERFLOWED if len(self._printed) > MOST_OUTPUT else ending
        seeds, asks, output = WORLD.seeds, self._asks[:MOST_ASKS], self._printed[:MOST_OUTPUT]
        counts = (ending, min(WORLD.drawn, 2**31), len(seeds), len(asks), len(output))
        padded = (*seeds, *[0] * (MOST_SEEDS - len(seeds)), *asks, *[0] * (MOST_ASKS - len(asks)))
        self._reply += RECORD.pack(*counts, *padded) + whole_words(bytes(output))
        return ending

    def _take_output(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._printed += os.read(self._output, 2 * MOST_OUTPUT)

    def _send(self) -> None:
        if _real_process() == self._worker:  # a fork of the student's must not answer too
            self._replies.write(wire.frame(bytes(self._reply)))
            self._replies.flush()
        self._reply.clear()


def _orders_in(request: bytes) -> Iterator[tuple[int, float, Sequence[int], bytes]]:
    stream = io.BytesIO(request)
    while head := stream.read(ORDER.size):
        seed, milliseconds, count, size = ORDER.unpack(head)
        draws = struct.unpack(f"<{count}I", stream.read(4 * count))
        yield seed, milliseconds / 1000, draws, stream.read(size + -size % 4)[:size]


def _is_own(module: str) -> bool:
    return os.path.exists(f"{module}.py") or os.path.exists(module)


def _settings() -> object:
    """Give what a play can change about its process without an audit event."""
    try:
        return sys.getrecursionlimit(), [*sys.path], [os.fstat(fd).st_ino for fd in range(3)]
    except OSError:
        return None


def _imports_are_plain(module: CodeType) -> bool:
    """Say whether all that its modules could keep, short of real effort, is an attribute."""
    codes = [module]
    for code in codes:
        codes.extend(const for const in code.co_consts if isinstance(const, CodeType))
    steps = [step for code in codes for step in dis.get_instructions(code)]
    imported = {step.argval for step in steps if step.opname == "IMPORT_NAME"}
    return imported <= _PLAIN_MODULES and not any(map(_is_own, imported))


def serve(imports: list[str], file: str, arguments: list[str], packages: str) -> int:
    _Server(imports, file, arguments, packages).serve()
    return 0
