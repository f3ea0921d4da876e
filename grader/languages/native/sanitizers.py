"""This says how a C or C++ program is built and started, with and without sanitizers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from grader.kit.schema import Limits
from grader.sandbox.job import Spec

SANITIZE_FLAGS = (
    "-fsanitize=address,undefined",
    "-fno-sanitize=vptr",  # it probes memory through a pipe, and doubles what is to be compiled
    "-fno-sanitize-recover=all",
    "-D_GLIBCXX_ASSERTIONS",
    "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST",
)
# Makes glibc fill new memory with the byte that AddressSanitizer uses.
JUNK_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.perturb=65"}
# Every finding ends in abort(), and start.c then says where the program was.
_COMMON = (
    "abort_on_error=1:symbolize=0:color=never:use_sigaltstack=0:handle_segv=0:handle_sigbus=0"
    ":handle_sigfpe=0:handle_abort=0"
)
_ADDRESS = (
    "detect_leaks=0"  # the leak check needs ptrace
    ":verify_asan_link_order=0:print_legend=0:malloc_context_size=0:quarantine_size_mb=4"
    ":max_malloc_fill_size=1073741824:detect_stack_use_after_return=0:detect_odr_violation=0"
)


def program_spec(
    path: Path,
    sanitized: bool,
    limits: Limits,
    readable: Sequence[str],
    args: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> Spec:
    own = {}
    options.setdefault("called", "./program")  # its path is new on every run
    if sanitized:
        own["ASAN_OPTIONS"] = f"{_COMMON}:{_ADDRESS}:max_allocation_size_mb={limits.memory_mb}"
        own["UBSAN_OPTIONS"] = _COMMON
        # Shadow memory and the gaps around each block are not the student's doing.
        options.setdefault("spare_memory_mb", 64 + limits.memory_mb)
    return Spec(
        limits,
        argv=(str(path), *args),
        readable=(*readable, str(path.parent)),
        env={**own, **(env or {})},
        cap_address_space=not sanitized,
        **options,
    )
