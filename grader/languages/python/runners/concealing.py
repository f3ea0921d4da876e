"""This replaces a file by one line that runs its compiled code, under any runner."""

from __future__ import annotations

import marshal
import zlib
from types import CodeType

from grader.sandbox.guest import asserts


def stand_in(name: str, text: str) -> bytes:
    """Give the file's replacement. Raises SyntaxError.

    Where an observer is present, the code tells it of what each `assert` compares. A program that
    a test starts has none, and gets the code as it was written.
    """
    plain = compile(text, name, "exec", dont_inherit=True)
    observed = asserts.compile_tests(text, name)
    packed = repr(_packed(plain))
    if observed != plain:
        has_observer = f"hasattr(__import__('builtins'), {asserts.RECORDER!r})"
        packed = f"{_packed(observed)!r} if {has_observer} else {packed}"
    code = f"__import__('zlib').decompress(bytes.fromhex({packed}))"
    return f"exec(__import__('marshal').loads({code}))\n".encode()


def _packed(code: CodeType) -> str:
    return zlib.compress(marshal.dumps(code), 1).hex()
