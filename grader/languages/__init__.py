"""The languages that labs can be set in."""

from __future__ import annotations

import functools
import importlib

from grader.languages.base import Language

# The endings that a main file can have.
SUFFIXES = {
    "python": (".py", ".pyw"),
    "c": (".c",),
    "cpp": (".cpp", ".cc", ".cxx", ".c++"),
    "java": (".java",),
}


@functools.cache
def language(language_id: str) -> Language:
    """Each language is the `LANGUAGE` of its module here, imported when first needed."""
    described: Language = importlib.import_module(
        f"grader.languages.{language_id}.language"
    ).LANGUAGE
    return described
