"""This serves calls into a student's module. Requests come as marshal, replies go as tagged JSON.

The first process compiles the code and never runs it. Each check gets a fork of that process.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import ast
import contextlib
import gc
import io
import json
import marshal
import os
import signal
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from time import monotonic
from types import CodeType, ModuleType
from typing import Any, NoReturn

from . import frames, script, steady, wire
from .objects import MOST_NAMES, Changes, Objects, lineage, operation

PROGRESS_SECONDS = 0.03
_getpid = os.getpid  # before it is watched
_PIPE_BYTES = 4096  # what a pipe holds on any system
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_REHEARSALS = 12
_REHEARSAL = """
class Thing:
    def act(self, texts):
        return max(int(each.split()[1]) for each in texts)
"""
Reply = dict[str, Any]
Skipped = dict[str, list[int]]  # by file, the lines at its top level that keep it from loading


class _Output(io.RawIOBase):
    """This counts what one call prints, and passes it on at once in case the process dies."""

    def __init__(self, server: Server, keep: bool) -> None:
        self._server, self._keep = server, keep

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        server = self._server
        server.written += len(data)
        if not server.muted:
            os.write(2, data[: server.output_limit])
            if self._keep:
                server.printed += data
        if server.written > server.output_limit:
            server.stop("output", frames.of_stack(sys._getframe(), server.folder))
        return len(data)


class _Input(io.RawIOBase):
    def __init__(self, server: Server) -> None:
        self._server = server

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        server = self._server
        if server.typed is None:
            server.stop("input", frames.of_stack(sys._getframe(), server.folder))
        return server.typed.readinto(buffer)


class _Arguments(list[str]):
    """This stands for `sys.argv`, and notes that it was read."""

    was_read = False

    def __getitem__(self, key: Any) -> Any:
        self.was_read = True
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:
        self.was_read = True
        return super().__iter__()


class Server:
    def __init__(self, file: str, output_limit: int, prelude: str, skipped: Skipped) -> None:
        self.file, self.output_limit, self.folder = file, output_limit, os.getcwd()
        self.written, self.printed, self.muted = 0, bytearray(), False
        self.typed: io.BytesIO | None = None
        self._results: list[Any] = []
        self._objects = Objects(ModuleType("unloaded"))
        self._name, self._prelude = os.path.splitext(os.path.basename(file))[0], prelude
        self._codes: list[CodeType] = []
        self._skipped = skipped
        self._arguments = _Arguments([file])
        self._seconds, self._turn = 0.0, 0

    def take_streams(self) -> None:
        """Move the channel off the standard streams before any student code can write to them."""
        self._requests = os.dup(0)
        self._replies = open(os.dup(1), "wb")  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.argv = self._arguments
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_Input(self)), encoding="utf-8")
        sys.stdout = script.unbuffered(_Output(self, keep=True))
        sys.stderr = script.unbuffered(_Output(self, keep=False))
        # Held here too, so that they stay open if the student's code puts others in their place.
        self._streams = (sys.stdin, sys.stdout, sys.stderr)
        sys.breakpointhook = lambda *_: None
        frames.on_timeout(lambda places: self.stop("timeout", places), self.folder)

    def fork_for_each_check(self) -> None:
        """Return in each fork, one after another, and tell the grader how each has ended."""
        with contextlib.suppress(Exception):  # a fork tries again, and reports it
            self.compile()
        on_timeout, pid = signal.getsignal(signal.SIGPROF), 0

        def pass_on(number: int, _: object) -> None:
            with contextlib.suppress(OSError):
                if pid:
                    os.kill(pid, number)

        steady.fix_entropy()
        gc.freeze()
        # Each page that either side touches after a fork is copied, so both do little.
        set_handler, number = _signal.signal, int(signal.SIGPROF)
        set_handler(number, pass_on)
        while pid := os.fork():
            self._turn += 1
            body = b'{"ended":%d}' % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            os.write(self._replies.fileno(), wire.frame(body))
        set_handler(number, on_timeout)

    def serve(self) -> None:
        pid = _getpid()
        while size := int.from_bytes(self._read(wire.HEADER), "little"):
            name, self._seconds, *arguments = marshal.loads(self._read(size))
            self.written = 0
            self.printed.clear()
            frames.allow_cpu(self._seconds)
            try:
                reply = getattr(self, name)(*arguments)
            except wire.TooDeep:
                reply = {"stop": "deep"}
            except BaseException as error:
                reply = {"raised": self._describe_error(error, with_frames=True)}
            if sys.stdout is not self._streams[1]:
                with contextlib.suppress(Exception):
                    sys.stdout.flush()
            if sys.gettrace() is not None:
                self.stop("timeout", [])  # it ended while being followed, after its time was up
            frames.allow_cpu(0)
            if _getpid() != pid:
                return  # a fork of the student's must not answer too
            if self.printed:
                reply["printed"] = self.printed.decode(errors="backslashreplace")
            self._send(reply)

    def _read(self, size: int) -> bytes:
        """Read unbuffered, since what follows may be for the next fork."""
        data = bytearray()
        while len(data) < size and (more := os.read(self._requests, size - len(data))):
            data += more
        return bytes(data)

    def stop(self, cause: str, places: list[frames.Place]) -> NoReturn:
        """End at once: an exception could be swallowed by the student's own `except`."""
        printed = self.printed.decode(errors="backslashreplace")
        self._send({"stop": cause, "frames": places, "values": self._results, "printed": printed})
        os._exit(1)

    def compile(self) -> Reply:
        if not self._codes:
            given = compile(self._prelude, "<given code>", "exec", dont_inherit=True)
            self._codes = [given, script.compile_file(self.file)]
        return {}

    def load(self) -> Reply:
        if not self._codes:
            self.compile()
        pid = _getpid()
        steady.fix_entropy(self._turn)  # a fork seeds `random` anew
        return {"value": self.run_module(), "pid": pid}

    def run_module(self) -> Reply:
        module = script.new_module(self._name, self.file)
        self._objects = Objects(module)
        given, own = self._codes
        exec(given, vars(module))
        if self._skipped:
            _pass_over_on_import(self._skipped, self.folder)
        if self.file in self._skipped:
            _run_without(self._skipped[self.file], self.file, module)
        else:
            exec(own, vars(module))
        return self._objects.describe(module)

    def feed(self, text: str) -> Reply:
        self.typed = io.BytesIO(text.encode())
        if len(data := text.encode()) <= _PIPE_BYTES:  # for code that reads `open(0)`
            reading, writing = os.pipe()
            os.write(writing, data)
            os.dup2(reading, 0)
            os.close(reading)
            os.close(writing)
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_Input(self)), encoding="utf-8")
        return {}

    def get(self, target: int, name: str) -> Reply:
        owner = self._objects[target]
        try:
            value = getattr(owner, name)
            return {"value": self._objects.encoder(self._objects.watched).encode(value)}
        except AttributeError as error:
            if frames.of_error(error, self.folder):
                raise
            return {"missing": [each for each in dir(owner) if each[:2] != "__"][:MOST_NAMES]}

    def call(self, target: int, name: str, encoded: Any, watch: bool) -> Reply:
        objects = self._objects
        decoder = wire.Decoder(objects.__getitem__, objects.watched, trusting=True)
        args, named = decoder.decode(encoded)
        changes, encoder = Changes(decoder.containers), objects.encoder(decoder.containers)
        if watch:
            objects.watched = decoder.containers[: wire.MOST_WATCHED]
        reply: Reply
        try:
            if name == ":data":
                reply = {"value": encoder.as_data(args[0])}
            else:
                result = self._find(objects[target], name)(*args, **dict(named))
                reply = {"value": encoder.encode(result)}
        except wire.TooDeep:
            raise
        except Exception as error:
            reply = {"raised": self._describe_error(error, with_frames=True)}
        return {**reply, "changed": changes.encoded(encoder)}

    def many(self, owner: str, name: str, packed: bytes, tagged: bool) -> Reply:
        """Call one function on many cases; a method gets a new object for each."""
        cases = marshal.loads(packed)
        if tagged:
            cases = [
                wire.Decoder(self._objects.__getitem__, trusting=True).decode(case)
                for case in cases
            ]
        function = getattr(self._objects[0], owner or name)
        clock, small = monotonic, wire.SMALL
        next_report = clock() + PROGRESS_SECONDS
        self.muted, results = True, self._results
        try:
            for case in cases:
                self.written = 0
                try:
                    value = (getattr(function(), name) if owner else function)(*case)
                except MemoryError:
                    raise
                except BaseException as error:
                    results.append({"raised": self._describe_error(error, with_frames=False)})
                else:
                    plain = type(value) is int and -small < value < small
                    results.append(value if plain else wire.encode(value, self._objects.describe))
                if clock() > next_report and sys.gettrace() is None:
                    self._send({"values": results, "more": True})
                    results.clear()
                    frames.allow_cpu(self._seconds)
                    next_report = clock() + PROGRESS_SECONDS
        except (MemoryError, wire.TooDeep) as error:
            self.stop("memory" if isinstance(error, MemoryError) else "deep", [])
        self.muted, self._results = False, []
        return {"values": results}

    def _find(self, owner: Any, name: str) -> Callable[..., Any]:
        """Find what a request names.

        `name` is an attribute, nothing for the object itself, or `:` and an operation.
        """
        if name.startswith(":"):
            return operation(name[1:])
        function: Callable[..., Any] = getattr(owner, name) if name else owner
        return function

    def _describe_error(self, error: BaseException, with_frames: bool) -> Reply:
        places = frames.of_error(error, self.folder) if with_frames else []
        message, known = "", []
        with contextlib.suppress(Exception):
            known = frames.names_at(error) if with_frames and type(error) is NameError else []
            error.__traceback__ = None  # frees what the frames held, after a MemoryError
            message = error.msg if isinstance(error, SyntaxError) else str(error)
        described = {"message": str(message)[:2000], "frames": places, "names": known[:MOST_NAMES]}
        return {"lineage": lineage(type(error)), "argv": self._arguments.was_read, **described}

    def _send(self, reply: Reply) -> None:
        body = _dumps(reply).encode()
        if len(body) > wire.MAX_MESSAGE:
            body = b'{"stop":"large"}'
        self._replies.write(wire.frame(body))
        self._replies.flush()


def _pass_over_on_import(skipped: Skipped, folder: str) -> None:
    usual = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        name = loader.path.removeprefix(folder + os.sep).replace(os.sep, "/")
        if name in skipped:
            _run_without(skipped[name], name, module)
        else:
            usual(loader, module)

    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]


def _run_without(skipped: list[int], file: str, module: ModuleType) -> None:
    """Run what comes before the first skipped line, then each later definition or assignment."""
    with open(file, "rb") as stream:
        body = ast.parse(stream.read().decode(), file).body
    hit = [
        each for each in body if any(each.lineno <= n <= (each.end_lineno or 0) for n in skipped)
    ]
    cut = body.index(hit[0]) if hit else len(body)
    kept = (*_DEFINITIONS, ast.Assign, ast.AnnAssign)
    later = [[each] for each in body[cut:] if isinstance(each, kept) and each not in hit]
    futures = [each for each in body if getattr(each, "module", "") == "__future__"]
    exec(compile(ast.Module(body[:cut], []), file, "exec", dont_inherit=True), vars(module))
    for each in later:
        with contextlib.suppress(Exception):  # it may need what a skipped line would have read
            code = compile(ast.Module(futures + each, []), file, "exec", dont_inherit=True)
            exec(code, vars(module))


def rehearse() -> None:
    """Serve code of our own, so that what Python prepares on first use is there in every fork."""
    server = Server("_rehearsal.py", 1, "", {})
    server._codes = [compile(text, "<rehearsal>", "exec") for text in ("", _REHEARSAL)]
    for _ in range(_REHEARSALS):
        _dumps(server.run_module())
        for target, name, args in ((0, "Thing", ()), (1, "act", (["a 1"],))):
            _dumps(server.call(target, name, wire.Encoder(id).encode((args, ())), False))
        _dumps(server.many("Thing", "act", marshal.dumps([(["a 1"],)] * 4), False))
    del sys.modules["_rehearsal"]


def serve(
    file: str, output_limit: int, packages: str, prelude: str, skipped: Skipped, forks: bool
) -> int:
    script.prepare(packages)
    server = Server(file, output_limit, prelude, skipped)
    server.take_streams()
    if forks:
        server.fork_for_each_check()
    server.serve()
    return 0
