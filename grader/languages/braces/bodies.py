"""This finds the bodies of functions in a language with braces, even where macros define them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from grader.analysis.syntax import COMMENTS, Code, parts, read

_SIGNS = re.compile(rb"(?m)^[ \t]*#(?:\\\n|[^\n])*|[{};]")
_HEAD = re.compile(
    rb"\)\s*(?:(?:const|noexcept|override|final|try)\b\s*|throws [\w.,\s]+|->[^(){}]+)*\Z"
)
_STATEMENT = re.compile(r"(?m)(?:[=(].*;|\breturn\b.*;|\) *\{)\s*(?:\*/)?\s*$")
_TYPE = re.compile(rb"\b(?:class|record|struct|enum|interface)\s+\w+\s*(?:[(<:]|\Z|ext|impl)")


@dataclass(frozen=True)
class Body:
    head: str  # what stands before it, without comments and strings
    start: int  # offsets of the head, the opening brace and the closing one
    opening: int
    closing: int
    lines: range  # from 1, without the head's


def bodies(code: Code) -> list[Body]:
    """Find the outermost bodies of functions."""
    bare = code.blanked([*code.comments, *code.find(*code.syntax.strings)])
    found, depth, start, opening = [], 0, 0, 0
    for sign in _SIGNS.finditer(bare):
        if depth:
            depth += {b"{": 1, b"}": -1}.get(sign[0], 0)
            if depth:
                continue
            rows = (bare.count(b"\n", 0, opening) + 1, bare.count(b"\n", 0, sign.start()) + 2)
            head = bare[start:opening].decode(errors="replace")
            start += len(bare[start:opening]) - len(bare[start:opening].lstrip())
            found.append(Body(head.strip(), start, opening, sign.start(), range(*rows)))
        elif sign[0] == b"{" and _opens_function(bare[start : sign.start()][-2000:]):
            depth, opening = 1, sign.start()
            continue
        start = sign.end()
    return found


def _opens_function(head: bytes) -> bool:
    return bool(_HEAD.search(head)) and not _TYPE.search(head)


def spliced(code: Code, edits: Iterable[tuple[int, int, str]]) -> str:
    """Give the text with these stretches replaced."""
    data = code.data
    for start, end, text in sorted(edits, reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data.decode(errors="replace")


def without_dead_code(code: Code) -> str:
    """Cut out the comments that hold statements, which may be an earlier try at a solution."""
    dead = (each for each in code.comments if _STATEMENT.search(code.text_of(each, 2**20)))
    return spliced(code, ((each.start_byte, each.end_byte, "") for each in dead))


def without_tests(code: Code, is_dropped: Callable[[Node], bool]) -> str:
    """Cut out some tests, their comments, and the functions and data that nothing else uses."""
    dropped = [node for node in _members(code) if is_dropped(node)]
    while dropped:
        text = spliced(code, _cuts(code, dropped))
        gone = {word for node in dropped for word in re.findall(r"\w+", code.text_of(node, 2**20))}
        code = read(code.syntax, text)
        counts = Counter(re.findall(r"\w+", code.bare))
        dropped = [node for node in _members(code) if _is_unused(code, node, counts, gone)]
    return re.sub(r"\n\s*\n(\s*\n)+", "\n\n", code.text)


def _members(code: Code) -> Iterator[Node]:
    """Give what stands at the top, in a class or namespace, or directly in `main`."""
    holders = [code.root, *code.find("class_body", "declaration_list")]
    mains = (
        each for each in code.find(*code.syntax.functions) if code.function_name(each) == "main"
    )
    holders += filter(None, (each.child_by_field_name("body") for each in mains))
    return (node for holder in holders for node in parts(holder))


def _is_unused(code: Code, node: Node, counts: Counter[str], gone: set[str]) -> bool:
    if node.type in code.syntax.functions:
        name = code.function_name(node)
        is_macro = name.isupper() or "@" in code.text_of(node).partition("(")[0]
        return name in gone and counts[name] == 1 and not is_macro
    declarator = node.child_by_field_name("declarator")
    has_value = declarator is not None and declarator.child_by_field_name("value") is not None
    names = re.findall(r"[A-Za-z_]\w*", code.text_of(declarator))[:1]
    is_global = code.parent(node).type != "compound_statement"
    is_rule = code.text_of(node).startswith("@")
    return has_value and is_global and not is_rule and all(counts[each] == 1 for each in names)


def _cuts(code: Code, dropped: Sequence[Node]) -> Iterator[tuple[int, int, str]]:
    done = 0
    for node in sorted(dropped, key=lambda each: each.start_byte):
        beside = code.parent(node).named_children
        first = last = beside.index(node)
        while first and beside[first - 1].type in COMMENTS and code.starts_line(beside[first - 1]):
            first -= 1
        for following in beside[last + 1 : last + 3]:
            # The grammar takes a macro such as TEST_CASE("...") for a statement before a block.
            is_body = following.type == "compound_statement" and beside[last] == node
            is_remark = following.type in COMMENTS and not code.starts_line(following)
            if not is_body and not is_remark:
                break
            last += 1
        if beside[last].end_byte > done:
            yield max(done, beside[first].start_byte), beside[last].end_byte, ""
            done = beside[last].end_byte
