"""This makes calls into a compiled program's harness. runtime/serve.c and Server.java are the other
side.

    request                                        reply
    S start    milliseconds, most output           R, and in Java what the program lacks
    C call     milliseconds, entry, object, ...    V the result, and changed arguments
    M many     milliseconds, maker, entry, count,  P some results, any number of times; D the rest
               arity, ...
    F feed     text                                V
    Q quit                                         E exit code, whether it flooded, whether fresh

E can also come in place of any reply, when the student's code has ended the process.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from grader.core.errors import KitError
from grader.core.model import Failure
from grader.core.text import plural
from grader.kit.signature import Signature, ValueType
from grader.languages.base import MODULE, Answers, Cases, Connection, Fault, Handle, Raised, Reply
from grader.languages.compiled import wire
from grader.languages.compiled.entries import parameters
from grader.languages.compiled.wire import Changed, Made, Malformed, Thrown
from grader.languages.exit_reasons import unanswered
from grader.sandbox.guest.wire import MAX_MESSAGE
from grader.sandbox.job import Exit, Job, Meter

_NO_MAKER = 2**32 - 1
_SAME_ON_EVERY_MACHINE = 500  # bytes that code stopped at a limit has surely printed


class TypedConnection(Connection):
    def __init__(self, job: Job, entries: Sequence[Signature]) -> None:
        self.job, self._entries = job, entries
        self.wrap: Callable[[Handle], Any] = lambda handle: handle
        self.used = False
        self._classes: dict[int, str] = {}  # of objects by their number, and of classes below 0
        self._ended_itself = False
        classes = frozenset(each.name for each in entries if each.is_constructor)
        self.module = Handle(MODULE, "module", functions=self._members(""), classes=classes)

    @abstractmethod
    def raised(self, thrown: Thrown, meter: Meter) -> Raised:
        """Read an exception from a reply. Raises Malformed."""

    @abstractmethod
    def explain_end(self, ending: Failure, meter: Meter) -> Failure: ...

    def begin(self, meter: Meter) -> list[Any]:
        """Load the student's code afresh."""
        most = self.job.spec.limits.output_kb * 1024
        self._send(wire.request(b"S", _milliseconds(meter), most))
        self.used = False
        self._classes.clear()
        return self._hear(meter, b"R")[1]

    def reset(self, meter: Meter) -> bool:
        job = self.job
        # The kernel's own limit on CPU time is over twice a check's, and must never be near.
        if job.exit is not None or job.cpu > job.spec.limits.check_seconds:
            return False
        if not self.used:
            return True
        try:
            self._send(wire.request(b"Q"))
            if self._hear(replace(meter), b"E")[1] != [0, False, True] or job.touched:
                return False
            self.begin(replace(meter))
        except Fault:
            return False
        return True

    def call(
        self, target: int, name: str, args: Sequence[Any], named: Mapping[str, Any], meter: Meter
    ) -> Reply:
        if name == ":truth":
            return Reply(True)
        owner = self._classes.get(target, "")
        if target < 0 and not name:
            owner, name = "", owner
        elif target < 0:  # a static method, which any object can stand in for
            target = self._make(owner, meter)
        index = self._find(owner, name, len(args) + len(named))
        signature = self._entries[index]
        keys = [*range(len(args)), *(key for key, _ in parameters(signature)[len(args) :])]
        if set(keys[len(args) :]) != set(named):
            raise _misuse(f"`{signature.dotted}` has other parameters than {', '.join(named)}")
        given = [args[key] if isinstance(key, int) else named[key] for key in keys]
        result, changes = self._call(index, max(target, 0), _pack(signature, [given]), meter)
        printed = self.job.text(self.job.stderr)
        updates = [
            (given[each.position], each.value)
            for each in changes
            if each.position < len(given) and each.value != given[each.position]
        ]
        if isinstance(result, Raised):
            return Reply(None, result, printed, updates)
        if isinstance(result, Made):
            self._classes[result.number] = name
            result = self.wrap(Handle(result.number, name, functions=self._members(name)))
        return Reply(result, None, printed, updates)

    def get(self, target: int, name: str, meter: Meter) -> Reply:
        if target != MODULE or name not in self.module.classes:
            raise undeclared(_quoted(self._classes.get(target, ""), name))
        number = -1 - sorted(self.module.classes).index(name)
        self._classes[number] = name
        return Reply(self.wrap(Handle(number, name, True, self._members(name))))

    def feed(self, text: str, meter: Meter) -> None:
        self._send(wire.request(b"F", body=wire.encode(text, ValueType("str"))))
        self._hear(meter, b"V")

    def call_many(self, owner: str, name: str, cases: Cases, meter: Meter) -> Answers:
        count = len(cases.arguments)
        index = self._find(owner, name, len(cases.arguments[0]))
        maker = self._find("", owner, 0) if owner else _NO_MAKER
        signature = self._entries[index]
        values: list[Any] = []
        explained: dict[tuple[str, ...], Raised] = {}  # thousands of cases tend to throw alike
        try:
            body = cases.packed(signature, lambda arguments: _pack(signature, arguments))
            numbers = (_milliseconds(meter), maker, index, count, len(parameters(signature)))
            self._send(wire.request(b"M", *numbers, body=body))
            kind = b"P"
            while kind == b"P":
                kind, items = self._hear(meter, b"PD")
                self.job.begin_call()
                if not {Thrown, Made, Changed}.isdisjoint(map(type, items)):
                    items = [self._plain(item, explained, meter) for item in items[:count]]
                values += items
                if len(values) > count or (kind == b"D" and len(values) < count):
                    raise self._nonsense(meter)
                if failure := self._out_of_memory(items if explained else ()):
                    kept = next(i for i, value in enumerate(values) if _is_out_of_memory(value))
                    return Answers(values[:kept], failure)
        except Fault as fault:
            breach = self.job.exit.breach if self.job.exit else "channel"
            exact = len(values) < count and (self._ended_itself or breach in ("", "cpu"))
            return Answers(values[: count - 1], fault.failure, exact)
        return Answers(values)

    def close(self) -> None:
        self.job.close()

    def _members(self, owner: str) -> frozenset[str]:
        return frozenset(e.name for e in self._entries if e.owner == owner and not e.is_constructor)

    def _find(self, owner: str, name: str, count: int) -> int:
        for index, each in enumerate(self._entries):
            if (each.owner, each.name, len(parameters(each))) == (owner, name, count):
                return index
        raise undeclared(f"{_quoted(owner, name)} with {plural(count, 'argument')}")

    def _make(self, owner: str, meter: Meter) -> int:
        result, _ = self._call(self._find("", owner, 0), 0, b"", meter)
        if isinstance(result, Raised):
            raise Fault(result.failure)
        number: int = result.number
        return number

    def _call(
        self, index: int, target: int, body: bytes, meter: Meter
    ) -> tuple[Any, list[Changed]]:
        self._send(wire.request(b"C", _milliseconds(meter), index, target, body=body))
        items = self._hear(meter, b"V")[1]
        results = [item for item in items if not isinstance(item, Changed)]
        if len(results) != 1:
            raise self._nonsense(meter)
        (result,) = results
        if isinstance(result, Thrown) or not self._entries[index].is_constructor:
            result = self._plain(result, {}, meter)
        elif not isinstance(result, Made) or result.number == MODULE:
            raise self._nonsense(meter)
        if failure := self._out_of_memory([result]):
            raise Fault(failure)
        return result, [item for item in items if isinstance(item, Changed)]

    def _plain(self, item: Any, explained: dict[tuple[str, ...], Raised], meter: Meter) -> Any:
        if isinstance(item, Made | Changed):
            raise self._nonsense(meter)
        if not isinstance(item, Thrown):
            return item
        if item.lineage not in explained:
            if len(explained) >= 50:
                raise self._nonsense(meter)
            try:
                explained[item.lineage] = self.raised(item, meter)
            except Malformed:
                raise self._nonsense(meter) from None
        return explained[item.lineage]

    def _out_of_memory(self, results: Sequence[Any]) -> Failure | None:
        for result in filter(_is_out_of_memory, results):
            self.job.stop()
            failure: Failure = result.failure
            return failure
        return None

    def _send(self, request: bytes) -> None:
        self.used = True
        self.job.begin_call()
        self.job.stderr.clear()
        self.job.send(request)

    def _hear(self, meter: Meter, kinds: bytes) -> tuple[bytes, list[Any]]:
        message = self.job.receive(meter) if self.job.exit is None or self.job.stdout else None
        if message is None:
            raise self._ended(meter)
        try:
            kind, items = message[:1], wire.decode(message[1:])
        except Malformed:
            raise self._nonsense(meter) from None
        if kind and kind in kinds:
            return kind, items
        if kind != b"E" or list(map(type, items)) != [int, bool, bool] or abs(items[0]) > 255:
            raise self._nonsense(meter)
        self.job.stop()
        self.job.exit = Exit(items[0], "output" if items[1] else "")
        self._ended_itself = True
        raise self._ended(meter)

    def _nonsense(self, meter: Meter) -> Fault:
        self.job.stop("channel")
        return self._ended(meter)

    def _ended(self, meter: Meter) -> Fault:
        job = self.job
        assert job.exit is not None
        failure = unanswered(job, meter)
        if failure.kind == "crash" and not job.exit.breach:
            failure = self.explain_end(failure, meter)
        most = None if failure.kind in ("crash", "exception") else _SAME_ON_EVERY_MACHINE
        return Fault(replace(failure, printed=job.text(job.stderr[:most])))


def _milliseconds(meter: Meter) -> int:
    return math.ceil(meter.call_seconds * 1000)


def _is_out_of_memory(result: Any) -> bool:
    return isinstance(result, Raised) and result.failure.kind == "memory"


def _pack(signature: Signature, cases: Sequence[Sequence[Any]]) -> bytes:
    types = [declared for _, declared in parameters(signature)]
    try:
        pairs = (pair for case in cases for pair in zip(case, types, strict=True))
        body = b"".join([wire.encode(value, declared) for value, declared in pairs])
    except (TypeError, ValueError) as error:
        raise _misuse(f"`{signature.dotted}` can't be given these arguments: {error}") from None
    if len(body) > MAX_MESSAGE:
        raise _misuse(f"the arguments of `{signature.dotted}` take more than 16 MB at once")
    return body


def _misuse(cause: str) -> Fault:
    """Describe the test's mistake, or an odd result that it passed on.

    Only a person can tell which.
    """
    message = "The test could not make one of its calls, so a person will look at this."
    return Fault(Failure("unclear", message, staff_detail=f"By the lab's `functions`, {cause}."))


def _quoted(owner: str, name: str) -> str:
    return f"`{'.'.join(filter(None, (owner, name.lstrip(':'))))}`"


def undeclared(thing: str) -> KitError:
    return KitError(
        f"A test uses {thing}. In C, C++ and Java it can only call what `functions` declares in "
        'rubric.yaml. Declare it there, or give the test `languages=["python"]`.'
    )
