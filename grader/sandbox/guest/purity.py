"""Telling when running a module afresh is as good as a new process.

That holds when the code has no way to leave state anywhere but in its own namespace. The test is
cautious, and it guards speed, not safety: code that fails it just gets a process for each check.
"""

from __future__ import annotations

import opcode
import os
from types import CodeType

_PLAIN_MODULES = frozenset(
    "__future__ bisect collections dataclasses enum functools heapq itertools math operator "
    "random re string typing".split()
)
_REACHING_OUT = frozenset(
    "abc attrgetter breakpoint builtins compile copyreg copyright credits delattr eval exec exit "
    "f_back gi_frame cr_frame ag_frame tb_frame getattr globals help inspect license locals "
    "methodcaller modules open os quit register setattr sys types update_wrapper vars wraps".split()
)
_PLAIN_DUNDERS = frozenset(
    "__annotations__ __classcell__ __doc__ __eq__ __firstlineno__ __future__ __hash__ __init__ "
    "__lt__ __module__ __name__ __qualname__ __repr__ __static_attributes__ __str__".split()
)
_IMPORT = opcode.opmap["IMPORT_NAME"]
_SETS_ATTRIBUTE = (opcode.opmap["STORE_ATTR"], opcode.opmap["DELETE_ATTR"])


def _with_nested(files: list[CodeType]) -> list[CodeType]:
    codes = files.copy()
    for code in codes:
        codes.extend(const for const in code.co_consts if isinstance(const, CodeType))
    return codes


def names_in(files: list[CodeType]) -> set[str]:
    return {name for code in _with_nested(files) for name in code.co_names}


def keeps_to_itself(files: list[CodeType]) -> bool:
    codes, names = _with_nested(files), names_in(files)
    if names & _REACHING_OUT or any(len(code.co_names) > 255 for code in codes):
        return False
    if any(name.startswith("__") and name not in _PLAIN_DUNDERS for name in names):
        return False
    imported, sets_attributes = set(), False
    for code in codes:
        steps = code.co_code
        operations = steps[::2]
        sets_attributes |= any(operation in operations for operation in _SETS_ATTRIBUTE)
        if _IMPORT in operations:
            imported |= {
                code.co_names[steps[2 * index + 1]]
                for index, operation in enumerate(operations)
                if operation == _IMPORT
            }
    if not imported:
        return True
    # With a shared module in reach, setting an attribute or using a private one could change it.
    private = any(name.startswith("_") and name not in _PLAIN_DUNDERS for name in names)
    own = any(os.path.exists(f"{name}.py") or os.path.exists(name) for name in imported)
    return imported <= _PLAIN_MODULES and not (sets_attributes or private or own)
