"""These are the languages that labs can be set in.

Each is a folder, and a line in registered.txt.
"""

from __future__ import annotations

import importlib
import posixpath

from grader.core.registry import language_packages
from grader.languages.description import Language

# The grader's own language: tests run in it, and it needs no compiler, so it is the quickest.
HOST_LANGUAGE = "python"


def language(language_id: str) -> Language:
    module = importlib.import_module(f"{language_packages()[language_id]}.description")
    described: Language = module.LANGUAGE
    return described


def all_languages() -> dict[str, Language]:
    return {name: language(name) for name in language_packages()}


def language_of(file_name: str, *, headers: bool = False) -> Language | None:
    """Give a file's language, by the ending as it is written, or else in lower case."""
    ending = posixpath.splitext(file_name)[1]
    for spelt in (ending, ending.lower()):
        for each in all_languages().values():
            is_own = spelt in each.endings or spelt in each.packed_endings
            if is_own or (headers and spelt in each.header_endings):
                return each
    return None
