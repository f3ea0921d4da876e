"""This runs a student's file as a whole program."""

from __future__ import annotations

import atexit
import builtins
import contextlib
import gc
import io
import os
import signal
import sys
from types import CodeType, ModuleType

from . import frames, steady

TRACEBACK = "Traceback (most recent call last):"
OUT_OF_TIME = "OutOfTime"


def run(file: str, arguments: list[str], seconds: float, packages: str = "") -> int:
    folder = begin(file, arguments, seconds, packages, keyboard=io.FileIO(0, closefd=False))
    steady.fix_entropy()
    return run_as_main(file, folder)


def begin(
    file: str, arguments: list[str], seconds: float, packages: str, *, keyboard: io.RawIOBase
) -> str:
    """Set up the streams and the time limit of a whole program, and give its folder."""
    folder = os.getcwd()
    prepare(packages)
    sys.argv = [file, *arguments]
    open_streams(keyboard)

    def out_of_time(places: list[frames.Place]) -> None:
        _print_traceback(places, OUT_OF_TIME)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPROF)

    frames.on_timeout(out_of_time, folder)
    frames.allow_cpu(seconds)
    return folder


def open_streams(keyboard: io.RawIOBase) -> None:
    typed = io.TextIOWrapper(io.BufferedReader(keyboard), encoding="utf-8", errors="replace")
    sys.stdin = sys.__stdin__ = typed  # type: ignore[misc]
    sys.stdout = sys.__stdout__ = unbuffered(io.FileIO(1, "w", closefd=False))  # type: ignore[misc]
    sys.stderr = sys.__stderr__ = unbuffered(io.FileIO(2, "w", closefd=False))  # type: ignore[misc]


def prepare(packages: str) -> None:
    if packages:
        sys.path.append(packages)


def unbuffered(raw: io.RawIOBase) -> io.TextIOWrapper:
    """Make the output unbuffered. What was printed before a crash must not be lost in a buffer."""
    return io.TextIOWrapper(
        raw,  # type: ignore[arg-type]
        encoding="utf-8",
        errors="backslashreplace",
        newline="\n",
        write_through=True,
    )


def compile_file(file: str) -> CodeType:
    with open(file, "rb") as stream:
        return compile(stream.read().decode(), file, "exec", dont_inherit=True)


def new_module(name: str, file: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = os.path.abspath(file)
    return module


def run_as_main(file: str, folder: str, code: CodeType | None = None) -> int:
    """Run to the end as the interpreter would, and give the exit code."""
    module = new_module("__main__", file)
    vars(module)["__builtins__"] = builtins
    status = 0
    try:
        exec(code or compile_file(file), vars(module))
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if stop.code is not None and not isinstance(stop.code, int):
            print(stop.code, file=sys.stderr)
    except BaseException as error:
        if isinstance(error, MemoryError):
            vars(module).clear()
        _print_traceback(frames.of_error(error, folder), f"{type(error).__name__}: {error}")
        status = 1
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    streams = (sys.stdout, sys.stderr)
    # Files that were never closed are flushed as their objects go.
    for name in list(vars(module)):
        del vars(module)[name]
    gc.collect()
    for stream in streams:
        with contextlib.suppress(Exception):
            stream.flush()
    return status & 0xFF


def _print_traceback(places: list[frames.Place], last_line: str) -> None:
    lines = [
        f'  File "{file}", line {line}, in {name or "<module>"}' for file, line, name in places
    ]
    os.write(2, "\n".join([TRACEBACK, *lines, last_line[:2000], ""]).encode(errors="replace"))
