"""What a built program's ELF file says of it. On other systems, the answers are 0 and no."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from pathlib import Path

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_LOADED = 1  # PT_LOAD
_DYNAMIC_SYMBOLS = 11  # SHT_DYNSYM
_SECTION = struct.Struct("<II16xQQI")  # name, type, offset, size, linked section
_SYMBOL = struct.Struct("<I2xH16x")  # name, and the section that defines it
# The compiler names an engine in the symbols, or in the line tables if it was inlined.
_NAME_TABLES = (b".strtab", b".debug_str")
_ENGINE = re.compile(
    rb"St(?:\d__\w+?)?\d\d(?:mersenne_twister|linear_congruential|subtract_with_carry)_engine"
)
_SEEDING = re.compile(
    r"srand(?:om|48)?|rand_r|getrandom|getentropy|arc4random\w*|_Z\w+13random_device\w+"
)
_THREADING = re.compile(
    r"pthread_create|thrd_create|GOMP_parallel\w*|__kmpc_fork_call|_ZNSt6thread15_M_start_thread\w+"
)


@dataclass(frozen=True)
class Executable:
    image_size: int = 0  # of its code and global variables
    has_engine: bool = False  # one of C++'s generators is compiled into it
    imports: frozenset[str] = frozenset()  # the library functions that it calls

    @property
    def seeds_a_generator(self) -> bool:
        return self.has_engine or any(map(_SEEDING.fullmatch, self.imports))

    @property
    def starts_threads(self) -> bool:
        return any(map(_THREADING.fullmatch, self.imports))


def read_executable(path: Path) -> Executable:
    """Read a file that the student's code has shaped, so trust no offset in it."""
    with path.open("rb") as stream:
        length = path.stat().st_size

        def part(start: int, size: int) -> bytes:
            stream.seek(min(start, length))
            return stream.read(min(size, length))

        head = part(0, 4096)
        if not head.startswith(_MAGIC):
            return Executable()
        try:
            start, size, count, names_at = struct.unpack_from("<40xQ10xHHH", head)
            table = part(start, size * count)
            sections = [_SECTION.unpack_from(table, index * size) for index in range(count)]
            titles = part(*sections[names_at][2:4])
            has_engine, imports = False, frozenset[str]()
            for title, kind, offset, extent, linked in sections[:100]:
                if _name_at(titles, title) in _NAME_TABLES:
                    has_engine = has_engine or bool(_ENGINE.search(part(offset, extent)))
                elif kind == _DYNAMIC_SYMBOLS:
                    imports = _undefined(part(offset, extent), part(*sections[linked][2:4]))
            return Executable(_image_size(head), has_engine, imports)
        except (struct.error, IndexError, OverflowError):
            return Executable()


def _image_size(head: bytes) -> int:
    start, size, count = struct.unpack_from("<32xQ14xHH", head)
    segments = [struct.unpack_from("<I36xQ", head, start + i * size) for i in range(count)]
    return sum(length for kind, length in segments if kind == _LOADED)


def _undefined(symbols: bytes, names: bytes) -> frozenset[str]:
    places = [name for name, section in _SYMBOL.iter_unpack(symbols) if section == 0]
    return frozenset(_name_at(names, place).decode(errors="replace") for place in places)


def _name_at(names: bytes, place: int) -> bytes:
    return names[place : place + 500].partition(b"\0")[0]
