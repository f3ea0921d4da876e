"""This suggests edits for slips in Python.

Its own parser is the compiler, and none of the work is run here.
"""

from __future__ import annotations

import ast
import builtins
import io
import keyword
import math
import random
import re
import string
import symtable
import sys
import warnings
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache

from grader.core.model import Failure, Source
from grader.core.text import decode
from grader.languages.base import Work
from grader.languages.python import mending_layout
from grader.languages.python.mending_layout import LEXER, statement_at
from grader.languages.slips import brackets, quotes, spelling
from grader.languages.slips.base import (
    ABSURD,
    LESS_USUAL,
    NAMING,
    PARSING,
    RARE,
    READING,
    USUAL,
    Complaint,
    Edit,
    Examined,
    Mender,
)
from grader.languages.slips.text import Text
from grader.languages.suites.base import NEEDS_A_USER

_KEYWORDS = frozenset(keyword.kwlist)
_BUILT_IN = frozenset({*dir(builtins), "__file__", "exit", "quit", "help"} - {"_"})
_METHODS = frozenset(name for kind in (str, list, dict, set) for name in dir(kind))
_HEADS = frozenset("if elif else for while def class try except finally with".split())
_FROM_MODULES = {
    "math": "sqrt pi floor ceil factorial gcd sin cos tan log log2 log10 exp inf hypot radians",
    "random": "randint randrange choice shuffle sample uniform seed",
    "collections": "Counter defaultdict deque OrderedDict namedtuple",
    "itertools": "permutations combinations product chain groupby accumulate zip_longest",
    "functools": "reduce lru_cache partial wraps cmp_to_key",
    "operator": "itemgetter attrgetter",
    "copy": "deepcopy",
    "dataclasses": "dataclass",
    "abc": "ABC abstractmethod",
    "enum": "Enum",
    "typing": "List Dict Set Tuple Optional Union Any Callable Iterable",
    "fractions": "Fraction",
    "decimal": "Decimal",
    "datetime": "timedelta",
    "pathlib": "Path",
    "time": "sleep",
    "heapq": "heappush heappop heapify",
}
_HOMES = {name: module for module, names in _FROM_MODULES.items() for name in names.split()}
_PLAIN_MODULES = {each.__name__: each for each in (math, random, string, sys)}
_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot"}
# The fewest and the most arguments, of functions whose closing bracket is often lost.
_ARGUMENTS = {
    **dict.fromkeys("len abs append sorted reversed ord chr sqrt remove extend".split(), (1, 1)),
    **dict.fromkeys("str float list tuple set input pop bool".split(), (0, 1)),
    **dict.fromkeys("lower upper keys values items sort reverse copy isdigit".split(), (0, 0)),
    **dict.fromkeys("isinstance insert randint divmod filter".split(), (2, 2)),
    **dict.fromkeys("int round sum enumerate get count index".split(), (1, 2)),
    "range": (1, 3),
}
_NO_NUMBERS = ("print", "range", "append", "remove", "sort", "insert", "extend", "enumerate", "zip")
_OF_COLLECTIONS = ("len", "sum", "sorted", "enumerate", "reversed")


class PythonMender(Mender):
    most_tries = 40
    needs_main = False

    def examine(self, work: Work) -> Examined:
        for source in work.sources:
            error = _error_in(source.text)
            if error is not None:
                return Examined(_complaint(source, error))
        complaints, unknown = [], 0
        for source in work.sources:
            unknown += _misfit_calls(source.text)
            for name in [*self._unknown_names(source), *self._unknown_modules(work, source)]:
                unknown += 1
                # Such a name may lie in code that never runs, so only a slip is complained of.
                if fixes := tuple(self._for_name(work, source, name)):
                    line = fixes[0].line
                    complaints.append(Complaint(NAMING, source.name, line, 0, "", name, fixes))
            for name, fixes in _for_attributes(work, source):
                if name not in self._given_names:
                    line = fixes[0].line
                    complaints.append(Complaint(NAMING, source.name, line, 0, "", name, fixes))
        return Examined(complaints[0] if complaints else None, unknown)

    def edits(self, work: Work, complaint: Complaint) -> Iterable[Edit]:
        if complaint.stage == NAMING:
            return complaint.fixes
        text = Text(next(each for each in work.sources if each.name == complaint.file), LEXER)
        message, line = complaint.message, min(complaint.line, len(text.lines))
        known = {*_KEYWORDS, *_BUILT_IN, *_METHODS, *_HOMES}
        if re.search("invalid character|non-printable", message):
            return quotes.retypings(text, line)
        if "triple-quoted" in message:
            return _triple_quotes(text, line)
        if re.search("indent|outside|not properly in loop|tabs", message):
            return mending_layout.indentation_edits(text, line, message)
        places = statement_at(text, line)
        loose = next((n for n in places if text.kind(n) == "loose"), None)
        if loose is not None:
            quoting = quotes.Quoting(known, _KEYWORDS, has_characters=False)
            line = text.line_of(text.tokens[loose].start)
            return quotes.quote_edits(
                text, line, quoting, lambda edit: next(_parsed(text, places, [edit]), None)
            )
        edits = [
            *brackets.bracket_edits(text, places, "([{", known),
            *_sign_edits(text, places, text.index_at(complaint.offset)),
            *spelling.keyword_edits(text, places, _KEYWORDS),
            *text.joinings(places),
            *_habits_of_other_languages(text, places),
        ]
        edits = list(_parsed(text, places, edits))
        if (places and text.spelt(places[0]) in ("else", "elif", "except", "finally")) or not edits:
            edits += mending_layout.indentation_edits(text, line, message)
        return edits

    def edits_to_load(self, work: Work, failure: Failure) -> Iterable[Edit]:
        if NEEDS_A_USER not in failure.staff_detail:
            return
        tops = [each for each in failure.frames if each.function == "<module>"] or failure.frames
        for source in work.sources:
            if tops and source.name == tops[-1].file:
                yield from mending_layout.main_guards(Text(source, LEXER), tops[-1].line)

    def renamings(self, source: Source, old: str, new: str) -> Iterable[Edit]:
        return spelling.renamed(Text(source, LEXER), old, new)

    def meaning(self, text: str) -> Hashable:
        tree = _tree(text)
        return text if tree is None else ast.dump(tree)

    @cached_property
    def _given_names(self) -> frozenset[str]:
        prelude = self.lab.languages["python"].prelude
        code = decode(self.lab.template.get(prelude or "", b""))
        return _BUILT_IN | frozenset(re.findall(r"\w+", code)) | {"display", "get_ipython"}

    def _unknown_names(self, source: Source) -> list[str]:
        if re.search(r"\bimport\s*\*", source.text):
            return []
        return [name for name in _unbound(source.text) if name not in self._given_names]

    def _modules(self, work: Work) -> set[str]:
        files = [*work.data, *(each.name for each in work.sources)]
        own = {part.removesuffix(".py") for name in files for part in name.split("/")}
        standard = (name for name in sys.stdlib_module_names if not name.startswith("_"))
        return {*standard, *own, *self.lab.languages["python"].packages}

    def _unknown_modules(self, work: Work, source: Source) -> list[str]:
        imported = re.findall(r"(?m)^(?:import|from) +([a-zA-Z]\w*)", source.text)
        return [name for name in imported if name not in self._modules(work)]

    def _for_name(self, work: Work, source: Source, name: str) -> Iterator[Edit]:
        text, modules = Text(source, LEXER), self._modules(work)
        if name not in _unbound(source.text):
            for module, cost in spelling.near_names(name, modules):
                yield from spelling.renamed(text, name, module, cost)
            return
        is_dotted = bool(re.search(rf"(?<![\w.]){name}\.\w", source.text))
        imports = []
        if is_dotted and name in modules:
            imports.append(f"import {name}")
        if is_dotted and _ALIASES.get(name, "").partition(".")[0] in modules:
            imports.append(f"import {_ALIASES[name]} as {name}")
        if name in _HOMES and not is_dotted:
            imports.append(f"from {_HOMES[name]} import {name}")
        if name == "datetime" and re.search(r"datetime\.(?:now|strptime|today)", source.text):
            imports = ["from datetime import datetime"]
        for file, data in work.data.items():
            defines = re.search(rf"(?m)^(?:def|class) {name}\b".encode(), data)
            if defines and re.fullmatch(r"\w+\.py", file):
                imports.append(f"from {file[:-3]} import {name}")
        yield from (mending_layout.with_import(text, line) for line in imports)
        if not imports:
            known = {"True", "False", "None", "return", "break", "continue", "pass", "__name__"}
            if re.search(rf"\b{name} *\(|(?:except|raise) +{name}\b", source.text):
                known |= _BUILT_IN
            yield from spelling.respellings(text, name, _unbound(source.text)[name], known)


def _for_attributes(work: Work, source: Source) -> Iterator[tuple[str, tuple[Edit, ...]]]:
    """Suggest edits for each name after a dot that nothing in the work's reach can have."""
    code = "\n".join(each.text for each in work.sources)
    nodes = [node for each in work.sources for node in ast.walk(_tree(each.text) or ast.Pass())]
    imported = {each.name for each in nodes if isinstance(each, ast.alias)}
    for each in nodes:
        if isinstance(each, ast.ImportFrom):
            imported = (imported - {alias.name for alias in each.names}) | {each.module or "."}
    own_modules = {each.name.removesuffix(".py") for each in work.sources}
    if imported - own_modules - set(_PLAIN_MODULES) or re.search("[gs]etattr|__dict__", code):
        return  # its objects may have any name
    defined = {each.name for each in nodes if isinstance(each, ast.FunctionDef | ast.ClassDef)}
    for each in nodes:
        if isinstance(each, ast.Attribute | ast.Name) and isinstance(each.ctx, ast.Store):
            defined.add(each.attr if isinstance(each, ast.Attribute) else each.id)
    text = Text(source, LEXER)
    for each in ast.walk(_tree(source.text) or ast.Pass()):
        if not isinstance(each, ast.Call) or not isinstance(each.func, ast.Attribute):
            continue
        owner, name = getattr(each.func.value, "id", ""), each.func.attr
        if owner in imported & set(_PLAIN_MODULES):
            names = set(dir(_PLAIN_MODULES[owner]))
        else:
            names = {*defined, *_METHODS, *dir(io.TextIOWrapper), *dir(float), *dir(random.Random)}
        if name in names or any(name.encode() in data for data in work.data.values()):
            continue
        near = spelling.near_names(name, [each for each in names if not each.startswith("_")])
        edits = [e for meant, cost in near for e in spelling.renamed(text, name, meant, cost)]
        if edits:
            yield name, tuple(edits)


@lru_cache(maxsize=64)
def _tree(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _error_in(text: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "<work>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))
    return None


def _complaint(source: Source, error: SyntaxError) -> Complaint:
    line, stage = error.lineno or 1, PARSING
    if opened := re.search(r"does not match opening .* on line (\d+)", error.msg):
        line = int(opened[1])
    if re.search("unterminated|character", error.msg):
        stage = READING
    start = sum(len(each) + 1 for each in source.text.split("\n")[: (error.lineno or 1) - 1])
    return Complaint(stage, source.name, line, start + (error.offset or 1) - 1, error.msg)


@lru_cache(maxsize=8)
def _unbound(text: str) -> dict[str, frozenset[str]]:
    """Find the names that are used where they have no value, each with those in reach of it."""
    tree = _tree(text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            top = symtable.symtable(text, "<work>", "exec")
    except (SyntaxError, RecursionError):
        return {}
    assert tree is not None
    tables: list[tuple[symtable.SymbolTable, frozenset[str]]] = [(top, frozenset())]
    for table, outer in tables:
        inner = outer if table.get_type() == "class" else outer | _bound_in(table)
        tables += [(child, inner) for child in table.get_children()]
    symbols = [(each, table, outer) for table, outer in tables for each in table.get_symbols()]
    at_the_top = _bound_in(top) | {
        each.get_name()
        for each, _, _ in symbols
        if each.is_declared_global() and each.is_assigned()
    }
    early = _used_before_set(tree)
    return {
        name: (outer | _bound_in(table)) - {name}
        for symbol, table, outer in sorted(symbols, key=lambda each: each[0].get_name())
        if "__" not in (name := symbol.get_name())
        if (symbol.is_global() and name not in at_the_top) or (table.get_name(), name) in early
    }


def _bound_in(table: symtable.SymbolTable) -> frozenset[str]:
    symbols = table.get_symbols()
    bound = (e for e in symbols if e.is_parameter() or e.is_imported() or e.is_assigned())
    return frozenset(each.get_name() for each in bound)


def _used_before_set(tree: ast.Module) -> set[tuple[str, str]]:
    """Find the variables that are read above the first line that sets them, each with its function.

    The line that was meant to set such a variable may have misspelt it.
    """
    early = set()
    functions = [(each.name, each) for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]
    top = [each for each in tree.body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    for name, scope in [*functions, ("top", ast.Module(top, []))]:
        nodes = list(ast.walk(scope))
        given = {each.arg for each in nodes if isinstance(each, ast.arg)}
        given |= {n for e in nodes if isinstance(e, ast.Global | ast.Nonlocal) for n in e.names}
        for each in nodes:
            if isinstance(each, ast.comprehension):
                given |= {n.id for n in ast.walk(each.target) if isinstance(n, ast.Name)}
        added_to = {id(each.target) for each in nodes if isinstance(each, ast.AugAssign)}
        uses = sorted(
            (each.lineno, isinstance(each.ctx, ast.Store) and id(each) not in added_to, each.id)
            for each in nodes
            if isinstance(each, ast.Name)
        )
        is_set_first = {variable: is_set for _, is_set, variable in reversed(uses)}
        stored = {e.id for e in nodes if isinstance(e, ast.Name) and isinstance(e.ctx, ast.Store)}
        early |= {(name, each) for each in stored - given if not is_set_first[each]}
    return early


def _misfit_calls(text: str) -> int:
    """Count the calls of the work's own functions that give too few or too many arguments."""
    nodes = list(ast.walk(_tree(text) or ast.Pass()))
    takes = {each.name: each.args for each in nodes if isinstance(each, ast.FunctionDef)}
    misfits = 0
    for call in nodes:
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id in takes:
            wanted, given = takes[call.func.id], len(call.args) + len(call.keywords)
            most = len(wanted.args)
            misfits += not wanted.vararg and not most - len(wanted.defaults) <= given <= most
    return misfits


def _parsed(text: Text, places: range, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Keep the edits after which the statement parses by itself. Odd code makes them dearer."""
    if not places:
        return
    start = text.tokens[places[0]].start
    end = text.start_of(text.line_of(text.tokens[places[-1]].end - 1) + 1) - 1
    for edit in edits:
        if edit.text[:start] != text.text[:start]:  # a keyword is respelt throughout
            yield edit
            continue
        statement = edit.text[start : end + len(edit.text) - len(text.text)]
        if (tree := _statement_tree(statement)) is not None:
            yield replace(edit, cost=edit.cost + sum(map(_oddness, ast.walk(tree))))


def _statement_tree(statement: str) -> ast.Module | None:
    """Parse one statement, with whatever must stand before and after it."""
    word = re.match(r"@|\w*", statement)
    first = word[0] if word else ""
    before = {"elif": "if x: pass\n", "else": "if x: pass\n", "case": "match x:\n "}
    before |= dict.fromkeys(("except", "finally"), "try: pass\n")
    after = {"try": "\nfinally: pass", "@": "\ndef f(): pass", "match": "\n case 1: pass"}
    whole = before.get(first, "") + statement
    for body in ("", "\n  pass"):
        if tree := _tree(whole + body + after.get(first, "")):
            return tree
    return _tree(statement)


def _called(node: ast.AST) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return getattr(node.func, "id", "") or getattr(node.func, "attr", "")


def _oddness(node: ast.AST) -> int:
    """Say how unlike a beginner's code a node is, as a bracket in the wrong place makes it."""
    tests = (ast.Compare, ast.BoolOp)
    if isinstance(node, ast.Call):
        fewest, most = _ARGUMENTS.get(_called(node), (0, len(node.args)))
        oddness = 2 if not fewest <= len(node.args) <= most else 0
        if not isinstance(node.func, ast.Name | ast.Attribute):
            oddness += 2
        oddness += sum(isinstance(each, tests) for each in node.args)
        template = getattr(getattr(node.func, "value", None), "value", None)
        if _called(node) == "format" and isinstance(template, str) and "{}" in template:
            oddness += template.count("{") != len(node.args) + len(node.keywords)
        if _called(node) in _OF_COLLECTIONS:
            oddness += sum(isinstance(each, ast.BinOp) for each in node.args)
        return oddness
    if isinstance(node, ast.Subscript):
        oddness = 2 if isinstance(node.slice, (*tests, ast.Tuple)) else 0
        is_number = _called(node.value) in ("len", "int", "float", "abs", "round", "sum")
        if is_number or isinstance(node.value, (ast.Constant, ast.List, *tests)):
            oddness += 2
        if isinstance(node.slice, ast.Call) and _called(node.slice) == "len":
            oddness += 2  # one past the end
        if isinstance(node.slice, ast.BinOp):
            sides = (node.slice.left, node.slice.right)
            oddness += any(isinstance(e, ast.Subscript | ast.List | ast.Tuple) for e in sides)
        return oddness
    if isinstance(node, ast.BinOp | ast.Compare):
        inner = list(ast.iter_child_nodes(node))
        return 2 * sum(isinstance(each, tests) or _called(each) in _NO_NUMBERS for each in inner)
    if isinstance(node, ast.Attribute):
        return 2 if _called(node.value) in (*_NO_NUMBERS, "len", "int", "float") else 0
    if isinstance(node, ast.Expr):
        return (
            ABSURD
            if not isinstance(node.value, ast.Call | ast.Await | ast.Yield | ast.Constant)
            else 0
        )
    if isinstance(node, ast.For):
        return 2 if isinstance(node.iter, ast.Tuple) else 0
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        # A call that is closed too early leaves its other arguments as a tuple.
        return int(isinstance(node.value, ast.Tuple) and any(map(_called, node.value.elts[:1])))
    if isinstance(node, ast.withitem):
        return int(isinstance(node.context_expr, ast.Constant))
    if isinstance(node, ast.AnnAssign):  # a stray colon makes an annotation of almost anything
        is_type = getattr(node.target, "id", "") in ("int", "float", "str", "bool")
        return ABSURD if node.value is None or is_type else 0
    return 0


def _sign_edits(text: Text, places: range, at: int) -> Iterator[Edit]:
    """Suggest a `:`, `;` or `,` more, fewer or in another's place."""
    if not places:
        return
    is_head = text.spelt(places[0]) in _HEADS
    for index in places:
        spelt = text.spelt(index)
        is_last = index == places[-1]
        if spelt in (":", ";", ".", ",", "`"):
            is_usual = spelt in ":;" or is_last
            if is_usual or abs(index - at) <= 1:
                yield text.remove(index, USUAL if is_usual else LESS_USUAL)
            if spelt != ":" and is_head and is_last:
                yield text.change(index, ":")
            elif spelt in ";." and not is_last and abs(index - at) <= 1:
                yield text.change(index, ",", LESS_USUAL)
        elif text.kind(index) == "sign" and spelt not in ")]}":
            continue
        elif is_last:
            yield text.add_after(index, ":", USUAL if is_head else RARE)
        elif text.kind(index + 1) != "sign" and not text.ends_line(index):
            yield text.add_after(index, ":", LESS_USUAL)
            if not any(brackets.surplus(text, range(places[0], index + 1), e) for e in "([{"):
                continue
            yield text.add_after(index, ",", LESS_USUAL)
            if text.spelt(places[0]) not in ("def", "import", "from"):
                yield replace(text.add_after(index, " +", LESS_USUAL), is_rival=True)


def _habits_of_other_languages(text: Text, places: range) -> Iterator[Edit]:
    if len(places) < 2:
        return
    first, second, last = (text.tokens[places[n]] for n in (0, 1, -1))
    if (first.text, second.text) == ("else", "if"):
        yield text.edit(first.start, second.end, "elif", "Write `elif` for `else if`")
    if first.text == "print" and second.text != "(" and last.text != ",":
        printed = text.text[second.start : last.end]
        yield text.edit(first.end, last.end, f"({printed})", "Add the brackets of `print`")
    if first.text == "def" and len(places) == 3 and last.text == ":":
        yield text.add_after(places[1], "()")


def _triple_quotes(text: Text, line: int) -> Iterator[Edit]:
    """Suggest a third quote where a long string begins or ends, or one fewer in an empty string."""
    for found in re.finditer(r"""(?<!["'])(["'])\1{1,3}(?!["'])""", text.text):
        quote, count = found[1], len(found[0])
        before = text.text[text.start_of(text.line_of(found.start())) : found.start()]
        is_inline = bool(re.match(r" *[,)\]:]", text.text[found.end() : found.end() + 4]))
        if count == 2 and not (is_inline and before.rstrip().endswith(tuple("=(,"))):
            yield text.edit(found.end(), found.end(), quote, f"Add a missing `{quote}`")
        elif count == 4 or (count == 3 and text.line_of(found.start()) == line and before.strip()):
            yield text.edit(found.end() - 1, found.end(), "", f"Remove an extra `{quote}`")
