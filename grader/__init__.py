"""An autograder and teaching kit for programming courses.

Tests may import the names in `__all__`. Everything else in the package is internal.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.engine.api.comparing import compare
    from grader.engine.api.failures import needs_review

__version__ = "0.1.0"
__all__ = ["compare", "needs_review"]
_HOMES = {"compare": "comparing", "needs_review": "failures"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `grader --help` does not wait for pytest.
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(importlib.import_module(f"grader.engine.api.{_HOMES[name]}"), name)
