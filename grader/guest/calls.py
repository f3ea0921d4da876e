"""Serving calls into a student's module. Requests come as marshal, replies go as tagged JSON."""

from __future__ import annotations

import contextlib
import io
import json
import marshal
import os
import sys
import time
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

from . import frames, purity, script, wire

PROGRESS_SECONDS = 0.03
MOST_NAMES = 500
_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
Reply = dict[str, Any]


class _Output(io.RawIOBase):
    """Counts what one call prints, and passes it on at once in case the process dies."""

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


class Server:
    def __init__(self, file: str, output_limit: int, prelude: str) -> None:
        self.file, self.output_limit, self.folder = file, output_limit, os.getcwd()
        self.written, self.printed, self.muted = 0, bytearray(), False
        self.typed: io.BytesIO | None = None
        self._results: list[Any] = []
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._name, self._prelude = os.path.splitext(os.path.basename(file))[0], prelude
        self._codes: list[CodeType] = []
        self._pure = self._draws = False
        self._seconds = 0.0
        # Move the channel off the standard streams before any student code can write to them.
        self._requests = open(os.dup(0), "rb")  # noqa: SIM115
        self._replies = open(os.dup(1), "wb")  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.argv = [file]
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_Input(self)), encoding="utf-8")
        sys.stdout = script.unbuffered(_Output(self, keep=True))
        sys.stderr = script.unbuffered(_Output(self, keep=False))
        frames.on_timeout(lambda places: self.stop("timeout", places), self.folder)

    def serve(self) -> None:
        pid = os.getpid()
        while header := self._requests.read(wire.HEADER):
            request = self._requests.read(int.from_bytes(header, "little"))
            operation, self._seconds, afresh, owed, *arguments = marshal.loads(request)
            self.written = 0
            self.printed.clear()
            frames.allow_cpu(self._seconds)
            try:
                if afresh:
                    self._run_module(quietly=True)
                if owed:
                    self._number(getattr(self._objects[0], owed)())
                reply = getattr(self, operation)(*arguments)
            except wire.TooDeep:
                reply = {"stop": "deep"}
            except BaseException as error:
                reply = {"raised": self._describe_error(error, with_frames=True)}
            if sys.gettrace() is not None:
                self.stop("timeout", [])  # it ended while being followed, after its time was up
            frames.allow_cpu(0)
            if os.getpid() != pid:
                return  # a fork of the student's must not answer too
            if self.printed:
                reply["printed"] = self.printed.decode(errors="backslashreplace")
            self._send(reply)

    def stop(self, cause: str, places: list[frames.Place]) -> NoReturn:
        """End at once: an exception could be swallowed by the student's own `except`."""
        printed = self.printed.decode(errors="backslashreplace")
        self._send({"stop": cause, "frames": places, "values": self._results, "printed": printed})
        os._exit(1)

    def compile(self) -> Reply:
        self._codes = [script.compile_file(self.file)]
        if self._prelude:
            self._codes.insert(0, compile(self._prelude, "<given code>", "exec", dont_inherit=True))
        self._pure = purity.keeps_to_itself(self._codes)
        self._draws = "random" in purity.names_in(self._codes)
        return {}

    def load(self) -> Reply:
        if not self._codes:
            self.compile()
        module = self._run_module(quietly=False)
        # Making one of these runs none of the student's code, so it needs no trip of its own.
        bare = {
            name: {"object": [1, each.__name__, False, *_members(each.__mro__[:-1]), []]}
            for name, each in vars(module).items()
            if self._pure and type(each) is type and _has_no_constructor(each)
        }
        return {"value": self._encode(module), "pure": self._pure, "bare": bare}

    def _run_module(self, quietly: bool) -> ModuleType:
        if self._draws:
            script.prepare("")
        module = script.new_module(self._name, self.file)
        self._objects, self._numbers, self.muted = [module], {id(module): 0}, quietly
        for code in self._codes:
            exec(code, vars(module))
        self.written, self.muted = 0, False
        return module

    def feed(self, text: str) -> Reply:
        self.typed = io.BytesIO(text.encode())
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_Input(self)), encoding="utf-8")
        self._pure = False
        return {}

    def get(self, target: int, name: str) -> Reply:
        owner = self._objects[target]
        try:
            return {"value": self._encode(getattr(owner, name))}
        except AttributeError as error:
            if frames.of_error(error, self.folder):
                raise
            return {"missing": [each for each in dir(owner) if each[:2] != "__"][:MOST_NAMES]}

    def call(self, target: int, name: str, encoded: list[Any], encoded_named: Reply) -> Reply:
        given: dict[int | str, Any] = dict([*enumerate(encoded), *encoded_named.items()])
        values = {key: wire.decode(each, self._objects.__getitem__) for key, each in given.items()}
        # What was sent is the picture from before the call; a plain scalar can't change.
        before = {
            key: each
            for key, each in given.items()
            if type(each) is list or (type(each) is dict and "object" not in each)
        }
        function = self._find(self._objects[target], name)
        try:
            result = function(
                *[values[index] for index in range(len(encoded))],
                **{key: values[key] for key in encoded_named},
            )
        except Exception as error:
            reply: Reply = {"raised": self._describe_error(error, with_frames=True)}
        else:
            reply = {"value": self._encode(result)}
            reply["same"] = [key for key in before if values[key] is result]
        after = {key: self._encode(values[key]) for key in before}
        reply["changed"] = [
            [key, now]
            for key, now in after.items()
            if marshal.dumps(now, 2) != marshal.dumps(before[key], 2)  # tells 1 from 1.0 and True
        ]
        return reply

    def many(self, owner: str, name: str, packed: bytes, tagged: bool) -> Reply:
        """Call one function on many cases; a method gets a new object for each."""
        cases = marshal.loads(packed)
        if tagged:
            cases = wire.decode(cases, self._objects.__getitem__)
        function = getattr(self._objects[0], owner or name)
        clock, small = time.monotonic, wire.SMALL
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
                    results.append(value if plain else self._encode(value))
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
        """`name` is an attribute, nothing for the object itself, or `:` and an operation."""
        if name.startswith(":"):
            import builtins
            import operator

            operation = getattr(operator, name[1:], None) or getattr(builtins, name[1:])
            return lambda *rest: operation(*rest)
        function: Callable[..., Any] = getattr(owner, name) if name else owner
        return function

    def _encode(self, value: Any) -> Any:
        return wire.encode(value, self._keep)

    def _keep(self, value: Any) -> Reply:
        """Keep an object here, and describe it well enough to spare a trip for each method."""
        is_class = isinstance(value, type)
        members = _members([value] if isinstance(value, ModuleType) else type(value).__mro__[:-1])
        lineage = _lineage(value) if is_class and issubclass(value, BaseException) else []
        name = value.__name__ if is_class else type(value).__name__
        return {"object": [self._number(value), name, is_class, *members, lineage]}

    def _number(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self._objects)
            self._objects.append(value)
        return self._numbers[id(value)]

    def _describe_error(self, error: BaseException, with_frames: bool) -> Reply:
        places = frames.of_error(error, self.folder) if with_frames else []
        message, known = "", []
        with contextlib.suppress(Exception):
            known = frames.names_at(error) if with_frames and type(error) is NameError else []
            error.__traceback__ = None  # frees what the frames held, after a MemoryError
            message = error.msg if isinstance(error, SyntaxError) else str(error)
        described = {"message": str(message)[:2000], "frames": places, "names": known[:MOST_NAMES]}
        return {"lineage": _lineage(type(error)), **described}

    def _send(self, reply: Reply) -> None:
        body = _dumps(reply).encode()
        if len(body) > wire.MAX_MESSAGE:
            body = b'{"stop":"large"}'
        self._replies.write(wire.frame(body))
        self._replies.flush()


def _members(spaces: Sequence[Any]) -> tuple[list[str], list[str]]:
    """The names of the functions and the classes in a module, or in a class and its bases."""
    members = {name: each for space in spaces[::-1] for name, each in vars(space).items()}
    functions = [name for name, each in members.items() if type(each) is FunctionType]
    classes = [
        name
        for name, each in members.items()
        if isinstance(each, type) and not issubclass(each, BaseException)
    ]
    return functions[:MOST_NAMES], classes[:MOST_NAMES]


def _has_no_constructor(kind: type) -> bool:
    return not any({"__init__", "__new__"} & vars(base).keys() for base in kind.__mro__[:-1])


def _lineage(kind: type) -> list[str]:
    return [each.__name__ for each in kind.__mro__ if issubclass(each, BaseException)][:20]


def serve(file: str, output_limit: int, packages: str, prelude: str) -> int:
    script.prepare(packages)
    Server(file, output_limit, prelude).serve()
    return 0
