"""These are the guide's rules that are the same in every language: names, numbers, length and
depth.
"""

from __future__ import annotations

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from tree_sitter import Node

from grader.analysis.style.faults import Fault
from grader.analysis.style.guide import JudgedFile, guide_rule
from grader.analysis.syntax import first_row, last_row, walk
from grader.core.text import plural
from grader.kit.schema import Case

_FITS: dict[Case, Callable[[str], bool]] = {
    "snake_case": lambda name: name == name.lower(),
    "UPPER_CASE": lambda name: name == name.upper(),
    "camelCase": lambda name: "_" not in name and not name[0].isupper(),
    "PascalCase": lambda name: "_" not in name and not name[0].islower(),
}
_NUMBER = re.compile(r"[-+]?(?:(0[xb][\da-f]+)|([\d.]+(?:e[-+]?\d+)?))[ulfd]*")
_MOST_SIGNS = 3  # and brackets, around a number


class _Spans:
    """These are the outermost of some nodes, to look up which of them holds another."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes: list[Node] = []
        for node in sorted(nodes, key=lambda each: (each.start_byte, -each.end_byte)):
            if not self.nodes or node.start_byte >= self.nodes[-1].end_byte:
                self.nodes.append(node)

    def around(self, node: Node) -> Node | None:
        index = bisect.bisect_right(self.nodes, node.start_byte, key=lambda each: each.start_byte)
        found = self.nodes[index - 1] if index else None
        return found if found and node.end_byte <= found.end_byte else None


def _sound_functions(file: JudgedFile) -> list[Node]:
    return [each for each in file.guide.functions(file.code) if not each.has_error]


def _damage(file: JudgedFile) -> _Spans:
    """Find what does not parse, and so is not judged."""
    broken = [each for each in file.guide.functions(file.code) if each.has_error]
    return _Spans([*file.code.find("ERROR"), *broken])


@guide_rule("Write names in the course's style.")
def naming(file: JudgedFile) -> Iterator[Fault]:
    code, guide, rules = file.code, file.guide, file.settings.guide
    damaged = _damage(file)
    seen = set(file.given_names)
    for kind, node, _, in_loop in sorted(guide.bindings(code), key=lambda b: b.name.start_byte):
        name = code.text_of(node, 100)
        stem = name.strip("_")
        if name in seen or not stem.isidentifier() or damaged.around(node):
            continue
        cases: tuple[Case, ...] = getattr(rules.naming, kind) or guide.cases[kind]
        if cases and not any(_FITS[case](stem) for case in cases):
            message = f"`{name}` is not in {' or '.join(cases)}, as the names of {kind} should be."
            better = _in_case(stem, cases[0])
            is_free = better not in guide.keywords and not re.search(rf"\b{better}\b", code.bare)
            remedy = f"Rename it to `{better}` everywhere." if is_free else "Rename it everywhere."
        elif len(stem) < rules.naming.min_length and stem.isascii() and not in_loop:
            message = f"The name `{name}` is too short to say what it stands for."
            remedy = f"Choose a name of {rules.naming.min_length} letters or more."
        else:
            continue
        seen.add(name)
        yield Fault("naming", first_row(node), message, remedy)


def _in_case(name: str, case: Case) -> str:
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower().split("_")
    if case in ("snake_case", "UPPER_CASE"):
        joined = "_".join(filter(None, words))
        return joined.upper() if case == "UPPER_CASE" else joined
    joined = "".join(map(str.capitalize, words))
    return joined if case == "PascalCase" else joined[0].lower() + joined[1:]


@guide_rule("Give each special number a name.")
def magic_numbers(file: JudgedFile) -> Iterator[Fault]:
    code, guide, rules = file.code, file.guide, file.settings.guide
    functions = _Spans(guide.functions(code))
    damaged = _damage(file)
    allowed = {abs(each) for each in rules.magic_numbers.allowed}
    named = _Spans([*guide.constant_definitions(code), *code.find(*guide.tables)])
    for node in code.find(*code.syntax.numbers):
        text = code.text_of(node, 40)
        if _size(text) in (None, *allowed) or named.around(node) or damaged.around(node):
            continue
        parent = code.parent(node)
        for _ in range(_MOST_SIGNS):
            if parent.type.startswith(("unary", "parenthesized")):
                parent = code.parent(parent)
        # Outside functions, a number that is only passed on is most often a student's own test.
        at_work = functions.around(node) or parent.type in code.syntax.operations
        is_assigned = parent.type == "assignment_expression" and parent.children[1].type == "="
        if at_work and parent.type not in guide.named_values and not is_assigned:
            yield Fault(
                "magic_numbers",
                first_row(node),
                f"The number {text} has no name to say what it means.",
                "Make it a named constant near the top of the file, and use that name here.",
            )


def _size(literal: str) -> float | None:
    found = _NUMBER.fullmatch(re.sub(r"[_']", "", literal).lower())
    if found is None:
        return None
    try:
        return int(found[1], 0) if found[1] else float(found[2])
    except ValueError:
        return None


@guide_rule(
    "Keep each function to {guide.function_length.max_lines} lines of code.", spares_stub=False
)
def function_length(file: JudgedFile) -> Iterator[Fault]:
    code, most = file.code, file.settings.guide.function_length.max_lines
    filled = [0, *accumulate(bool(line.strip()) for line in code.bare.split("\n"))]
    for function in _sound_functions(file):
        length = filled[last_row(function) + 1] - filled[first_row(function)]
        if length > most:
            name = code.function_name(function)
            yield Fault(
                "function_length",
                first_row(code.syntax.name_of(function) or function),
                f"`{name}` has {length:,} lines of code; the limit is {most}.",
                "Move a part that does one job into a function of its own.",
                length - most,
            )


@guide_rule("Nest loops and branches at most {guide.nesting_depth.max_depth} deep.")
def nesting_depth(file: JudgedFile) -> Iterator[Fault]:
    code, guide, most = file.code, file.guide, file.settings.guide.nesting_depth.max_depth
    damaged = _damage(file)
    pending = [(code.root, 0)]
    while pending:
        node, depth = pending.pop()
        if node.type in code.syntax.functions:
            depth = 0
        elif node.type in code.syntax.branches and not guide.continues_branch(code, node):
            depth += 1
        if depth <= most:
            pending += ((child, depth) for child in node.named_children)
        elif not damaged.around(node):
            yield Fault(
                "nesting_depth",
                first_row(node),
                f"This makes {depth} loops and branches within each other; the limit is {most}.",
                "Move the inner ones into a function, or join conditions into one.",
            )


@guide_rule("Leave no unused variable.")
def unused_variables(file: JudgedFile) -> Iterator[Fault]:
    """Find variables by name within the outermost function. A namesake that is read excuses one."""
    code, guide = file.code, file.guide
    functions = _Spans(_sound_functions(file))
    damaged = _damage(file)
    bindings = list(guide.bindings(code))
    written = {each.name.id for each in bindings if each.must_be_read}
    written |= {each.id for each in guide.overwritten(code)}
    in_macros = {
        w
        for each in code.find("preproc_arg")
        for w in re.findall(r"\w+", code.text_of(each, 10_000))
    }
    passed_over = {
        (function.id, code.text_of(node))
        for function in functions.nodes
        for node in walk(function)
        if node.type.endswith("identifier") and node.id not in written
    }
    by_row: dict[int, list[str]] = defaultdict(list)
    for node in (each.name for each in bindings if each.must_be_read):
        function, name = functions.around(node), code.text_of(node)
        if not function or damaged.around(node) or name.startswith("_") or name in in_macros:
            continue
        if (function.id, name) not in passed_over:
            passed_over.add((function.id, name))
            by_row[first_row(node)].append(f"`{name}`")
    for row, names in by_row.items():
        listed = ", ".join(names[:8])
        message = f"The variable {listed} is never read."
        if len(names) > 1:
            message = f"{plural(len(names), 'variable')} are never read: {listed}."
        remedy = "Remove what you don't need, or check whether you meant to use it."
        yield Fault("unused_variables", row, message, remedy)


RULES = (naming, magic_numbers, function_length, nesting_depth, unused_variables)
