"""This reads what a compiled class calls, and gives its unseeded generators a fixed seed.

The compiler has resolved every name by now, so a student's own `Random` or `main` fools nothing.
"""

from __future__ import annotations

import re
import struct

SEEDS = "labgraderseeds.Seeds"  # runtime/Seeds.java
_UTF8, _LONG, _DOUBLE, _CLASS, _METHOD, _INTERFACE_METHOD, _NAME, _HANDLE = (
    1,
    5,
    6,
    7,
    10,
    11,
    12,
    15,
)
# The bytes that follow each other tag in the constant pool.
_SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4}
_SIZES |= {19: 2, 20: 2}
_ROOM_NEEDED = 8  # in the constant pool, which holds 65,535 entries
_NEW, _DUP, _NOP = b"\xbb", b"\x59", b"\x00"
_CALL_VIRTUAL, _CALL_SPECIAL, _CALL_STATIC, _CALL_INTERFACE = b"\xb6", b"\xb7", b"\xb8", b"\xb9"
_REDIRECTED = (
    "java/lang/Math.random()D",
    "java/lang/StrictMath.random()D",
    "java/util/Collections.shuffle(Ljava/util/List;)V",
)
# Methods that start threads, read the clock, or draw on a seed that we can't fix.
_CHANCY = re.compile(
    r"""java/lang/System\.(?:nanoTime|currentTimeMillis)
    | java/lang/Thread\.(?:<init>|start|of[A-Z]) | java/util/Timer\. | java/.*\.parallel
    | java/util/concurrent/(?:Executors|\w*Executor|CompletableFuture|ForkJoin|ThreadLocalRandom)
    | java/time/(?:Clock\.|.*\.now\() | java/util/Calendar\.getInstance
    | java/util/(?:Date|GregorianCalendar|Random|SplittableRandom)\.<init>\(\)
    | java/util/UUID\.randomUUID | java/security/SecureRandom\. | java/util/random/
    | java/util/(?:Set|Map)\.(?:of|copyOf) | java/.*\.toUnmodifiable(?:Set|Map)""",
    re.VERBOSE,
)


class ClassFile:
    """This holds the bytes of one class that the compiler made."""

    def __init__(self, data: bytes) -> None:
        self._head = data[:8]
        (self._count,) = struct.unpack_from(">H", data, 8)
        self._texts: dict[int, str] = {}
        self._entries: dict[int, tuple[int, int]] = {}  # of the others: the tag, and the place
        index, place = 1, 10
        while index < self._count:
            tag, place = data[place], place + 1
            if tag == _UTF8:
                size = 2 + int.from_bytes(data[place : place + 2], "big")
                self._texts[index] = data[place + 2 : place + size].decode(errors="replace")
            else:
                size = _SIZES[tag]
                self._entries[index] = (tag, place - 10)
            index += 2 if tag in (_LONG, _DOUBLE) else 1
            place += size
        self._pool, self._body = bytearray(data[10:place]), data[place:]
        self._methods = {
            self._method_name(index): index
            for index, (tag, _) in self._entries.items()
            if tag in (_METHOD, _INTERFACE_METHOD)
        }
        self.is_seeded = False

    def __bytes__(self) -> bytes:
        return self._head + _short(self._count) + self._pool + self._body

    @property
    def source_names(self) -> set[str]:
        """Give the texts that could name its source file."""
        return {text for text in self._texts.values() if text.lower().endswith(".java")}

    def declares_main(self) -> bool:
        (interfaces,) = struct.unpack_from(">H", self._body, 6)
        _, place = self._members(8 + 2 * interfaces)
        methods, _ = self._members(place)
        return any(name == "main" and kind.endswith(")V") for name, kind in methods)

    def may_vary(self) -> bool:
        """Say whether it calls a method that can act otherwise on each run."""
        referred_to = {
            self._operand(place + 1) for tag, place in self._entries.values() if tag == _HANDLE
        }
        calls = (_CALL_VIRTUAL, _CALL_SPECIAL, _CALL_STATIC, _CALL_INTERFACE)
        return any(
            index in referred_to or any(call + _short(index) in self._body for call in calls)
            for name, index in self._methods.items()
            if _CHANCY.match(name)
        )

    def fix_seeds(self) -> None:
        """Have it draw from `SEEDS` where it would seed from the clock. No instruction moves."""
        redirected = [self._methods[name] for name in _REDIRECTED if name in self._methods]
        makings = [code for code in self._unseeded_makings() if code in self._body]
        if not (redirected or makings) or self._count + _ROOM_NEEDED > 0xFFFF:
            return
        seeds = self._add(_CLASS, self._add_text(SEEDS.replace(".", "/")))
        for index in redirected:
            place = self._entries[index][1]
            self._pool[place : place + 2] = seeds
        name = self._add_text("generator") + self._add_text("()Ljava/util/Random;")
        call = _CALL_STATIC + self._add(_METHOD, seeds + self._add(_NAME, name))
        for code in makings:
            self._body = self._body.replace(code, call.ljust(len(code), _NOP))
        self.is_seeded = True

    def _unseeded_makings(self) -> list[bytes]:
        """Give the instructions of `new Random()`, and of the same with the time as its seed."""

        def making(constructor: str, arguments: bytes = b"") -> bytes:
            if constructor not in self._methods:
                return b""
            index = self._methods[constructor]
            kind = _short(self._operand(self._entries[index][1]))
            return _NEW + kind + _DUP + arguments + _CALL_SPECIAL + _short(index)

        def call(opcode: bytes, name: str) -> bytes:
            return opcode + _short(self._methods[name]) if name in self._methods else b""

        clocks = [
            call(_CALL_STATIC, "java/lang/System.currentTimeMillis()J"),
            call(_CALL_STATIC, "java/lang/System.nanoTime()J"),
            making("java/util/Date.<init>()V") + call(_CALL_VIRTUAL, "java/util/Date.getTime()J"),
        ]
        makings = [making("java/util/Random.<init>(J)V", clock) for clock in clocks if clock]
        return [code for code in (making("java/util/Random.<init>()V"), *makings) if code]

    def _method_name(self, index: int) -> str:
        place = self._entries[index][1]
        owner = self._entries[self._operand(place)][1]
        named = self._entries[self._operand(place + 2)][1]
        kind, name, types = (self._texts[self._operand(at)] for at in (owner, named, named + 2))
        return f"{kind}.{name}{types}"

    def _members(self, place: int) -> tuple[list[tuple[str, str]], int]:
        """Read a table of fields or methods, and give their names and types, and where it ends."""
        members = []
        (count,) = struct.unpack_from(">H", self._body, place)
        place += 2
        for _ in range(count):
            name, kind, attributes = struct.unpack_from(">2xHHH", self._body, place)
            members.append((self._texts[name], self._texts[kind]))
            place += 8
            for _ in range(attributes):
                place += 6 + struct.unpack_from(">2xI", self._body, place)[0]
        return members, place

    def _operand(self, place: int) -> int:
        return int.from_bytes(self._pool[place : place + 2], "big")

    def _add(self, tag: int, content: bytes) -> bytes:
        """Add a constant, and give its index."""
        self._pool += bytes([tag]) + content
        self._count += 1
        return _short(self._count - 1)

    def _add_text(self, text: str) -> bytes:
        return self._add(_UTF8, _short(len(text)) + text.encode())


def _short(number: int) -> bytes:
    return number.to_bytes(2, "big")
