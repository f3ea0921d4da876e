"""This says which of a student's C or C++ files make up the program, and which are compiled by
themselves.
"""

from __future__ import annotations

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence

from grader import languages
from grader.analysis import syntax
from grader.core.model import Source

_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]{1,500})[">]')
_MAIN = re.compile(r"(?<![\w.:>])main\s*\([^(){};]{0,200}\)\s*(?:->\s*int\s*)?(?:try\s*)?\{")
_MOST_MAINS = 100
_MOST_UP = 5
_EXTERN = re.compile(r"\bextern\b[^;(){}]{1,200}?(\w+)\s*(?:\[[^;]{0,100})?;")


def read(language: str, source: Source) -> syntax.Code:
    described = languages.language(language).syntax
    assert described is not None
    return syntax.read(described, source.text)


def has_main(language: str, source: Source) -> bool:
    return bool(_mains(read(language, source).bare))


def _mains(code: str) -> list[re.Match[str]]:
    """Find the definitions of `main` that are in no class, namespace or other block."""
    heads = itertools.islice(_MAIN.finditer(code), _MOST_MAINS)
    return [head for head in heads if _is_at_top(code, head.start())]


def _is_at_top(code: str, place: int) -> bool:
    """Say whether a place is outside all braces.

    Both arms of an `#if` may open one block, so the braces are counted from either end.
    """
    before = code.count("{", 0, place) - code.count("}", 0, place)
    after = code.count("}", place) - code.count("{", place)
    return min(before, after) <= 0


def main_without_code(language: str, source: Source) -> str:
    """Give the result type of a `main` that never returns a value, or else nothing."""
    code = read(language, source).bare
    heads = _mains(code)
    if len(heads) != 1:
        return ""  # of several, only the preprocessor knows which is meant
    (head,) = heads
    if code[: head.start()].split()[-1:] == ["void"]:
        return "void"
    depth = 1
    for token in re.findall(r"[{}]|\breturn\s*[^\s;]", code[head.end() :]):
        depth += {"{": 1, "}": -1}.get(token, 0)
        if not depth or token.startswith("return"):
            break
    return "" if depth else "int"


def is_unit(language: str, name: str) -> bool:
    return name.lower().endswith(languages.language(language).endings) and '"' not in name


def includes(
    language: str, source: Source, among: Sequence[Source]
) -> Iterator[tuple[str, Source]]:
    """Give each included file, with the path that the compiler will look for.

    The two differ for work from Windows or macOS, where letter case does not count.
    """
    exact = {each.name: each for each in among}
    loose = {each.name.casefold(): each for each in among}
    for spelt in _INCLUDE.findall(read(language, source).without_comments):
        for folder in (posixpath.dirname(source.name), ""):
            path = posixpath.normpath(posixpath.join(folder, spelt))
            found = exact.get(path) or loose.get(path.replace("\\", "/").casefold())
            if found:
                yield path, found
                break
        else:
            # A project keeps its headers apart: `../include/deck.h`, or `deck.h` with `-Iinclude`.
            tail = "/" + re.sub(r"^(?:\.\.?/)+", "", spelt.replace("\\", "/")).casefold()
            far = [each for name, each in loose.items() if f"/{name}".endswith(tail)]
            path = posixpath.normpath(posixpath.join(posixpath.dirname(source.name), spelt))
            if far and f'"{spelt}"' in source.text and path.count("../") <= _MOST_UP:
                yield path, far[0]


def companions(language: str, start: Sequence[Source], others: Sequence[Source]) -> list[Source]:
    """Give what `start` includes, and the files that define what it lacks. Drafts are left out."""
    found, unused = list(start), list(others)
    looked_at = 0
    while unused:
        added = [
            each for source in found[looked_at:] for _, each in includes(language, source, unused)
        ]
        looked_at = len(found)
        added = list(dict.fromkeys(added)) or _next_unit(language, found, unused)
        if not added:
            break
        found += added
        unused = [each for each in unused if each not in added]
    return found[len(start) :]


def units(language: str, sources: Sequence[Source]) -> list[Source]:
    """Give the first source, and the others that no file includes."""
    included = {each.name for source in sources for _, each in includes(language, source, sources)}
    rest = [s for s in sources[1:] if is_unit(language, s.name) and s.name not in included]
    return [sources[0], *rest]


def _next_unit(language: str, found: Sequence[Source], unused: Sequence[Source]) -> list[Source]:
    choices = [
        each for each in unused if is_unit(language, each.name) and not has_main(language, each)
    ]
    if not choices:
        return []
    headers = {_stem(each.name) for each in found[1:]}
    code = "\n".join(read(language, each).bare for each in found)
    words, variables = set(re.findall(r"\w+", code)), set(_EXTERN.findall(code))
    defined = {name for each in found for name in _functions(language, each)}
    # deck.cpp has a better claim than deck_old.cpp to go with deck.h.
    for each in sorted(choices, key=lambda each: _stem(each.name) not in headers):
        own = _functions(language, each)
        lacking = [name for name in own - defined if set(re.findall(r"\w+", name)) <= words]
        has_variable = not own and variables & set(re.findall(r"\w+", read(language, each).bare))
        if (
            (_stem(each.name) in headers and not (own and own <= defined))
            or lacking
            or has_variable
        ):
            return [each]
    return []


def _functions(language: str, source: Source) -> set[str]:
    code = read(language, source)
    return {code.function_name(node) for node in code.find("function_definition")}


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0].casefold()
