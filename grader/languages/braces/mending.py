"""This suggests edits for slips of syntax in C, C++ and Java.

Each language adds its compiler and its library.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace

from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.syntax import COMMENTS, Syntax, parts, read
from grader.core.model import Source
from grader.languages.base import Work
from grader.languages.braces.lone_braces import brace_edits
from grader.languages.slips import brackets, quotes, spelling
from grader.languages.slips.base import ABSURD, LESS_USUAL, RARE, USUAL, Complaint, Edit, Mender
from grader.languages.slips.text import CLOSERS, Text

LEXER = re.compile(
    r"""(?P<comment>//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))
    |(?P<directive>(?m:^)[ \t]*\#(?:\\\n|[^\n/]|/(?![/*]))*)
    |(?P<string>\"\"\"[ \t]*\n(?s:.*?)\"\"\"|R"\((?s:.*?)\)"
        |"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')
    |(?P<loose>["'])
    |(?P<number>\.?\d(?:[eE][-+]|'(?=\d{3})|[\w.])*)
    |(?P<word>[\w$]+)
    |(?P<sign><<|>>|->|::|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=|\S)""",
    re.VERBOSE,
)
_FOR_WITH_COMMAS = re.compile(r"for *\([^(),;\n]*,[^(),;\n]*,[^(),;\n]*\)")
_MOST_STATEMENT_LINES = 12
_MOST_PARSED = 150  # edits for one complaint
_ENDINGS = (";", "{", "}")
_HEADS = ("if", "while", "for", "switch")
_WRAPPERS = ("parenthesized_expression", "parenthesized_declarator", "condition_clause")
_BLOCKS = ("compound_statement", "block")
_INDEXING = ("subscript_expression", "subscript_argument_list", "array_access", "array_declarator")
_COMPARING = ("<", ">", "<=", ">=", "==", "!=")
_JOINING = ("&&", "||")
_WITH_EFFECT = re.compile(r"call|assign|update|invocation|creation|new|delete|throw|cast|ERROR")


class BraceMender(Mender):
    syntax: Syntax
    keywords: frozenset[str]
    library: Collection[str]  # the names of the standard library that beginners use

    @abstractmethod
    def additions(self, work: Work, text: Text, complaint: Complaint) -> Iterable[Edit]:
        """Suggest the includes or imports that may be lacking, or misspelt."""

    def edits(self, work: Work, complaint: Complaint) -> Iterable[Edit]:
        source = next(each for each in work.sources if each.name == complaint.file)
        text, known = Text(source, LEXER), {*self.keywords, *self.library}
        retyped = list(quotes.retypings(text, complaint.line))
        loose = next((each for each in text.tokens if each.kind == "loose"), None)
        # Beside a lone quote, such signs may be part of the string that it should begin or end.
        is_in_string = loose and not re.search("[“”„‘’´]", text.lines[complaint.line - 1])
        if retyped and not is_in_string and re.search(r"stray|character", complaint.message):
            return retyped
        if loose and text.line_of(loose.start) <= complaint.line + 1:
            quoting = quotes.Quoting(known, ("return", "case"), has_characters=True)
            line = text.line_of(loose.start)
            return quotes.quote_edits(
                text, line, quoting, lambda edit: next(self._parsed(text, [edit], line), None)
            )
        at = min(text.index_at(complaint.offset), len(text.tokens) - 1)
        statement = _statement_around(text, at)
        unpaired = _unpaired_before(text, statement)
        edits = list(self.additions(work, text, complaint))
        edits += self._parsed(text, complaint.fixes, None)
        if complaint.name:
            own = {word for each in work.sources for word in Text(each, LEXER).words}
            if complaint.name in ("o", "O") and text.words[complaint.name] == 1:
                edits += spelling.renamed(text, complaint.name, "0", LESS_USUAL)
            if complaint.name not in known:
                edits += spelling.respellings(text, complaint.name, own - known, known)
            elif complaint.name.lower() in own - {complaint.name}:  # `Map` for a variable `map`
                edits += spelling.renamed(text, complaint.name, complaint.name.lower(), LESS_USUAL)
        of_syntax = [
            *brackets.bracket_edits(text, statement, "([", known),
            *brackets.bracket_edits(text, unpaired, "([", known),
            *_inline_braces(text, statement),
            *_sign_edits(text, at, complaint),
            *_head_edits(text, statement),
            *text.joinings(statement),
            *spelling.keyword_edits(
                text, _unknown_places(statement, at), self.keywords, self.library
            ),
        ]
        edits += self._parsed(text, of_syntax, complaint.line)
        edits += self._parsed(text, brace_edits(text), None)
        return edits

    def renamings(self, source: Source, old: str, new: str) -> Iterable[Edit]:
        return spelling.renamed(Text(source, LEXER), old, new)

    def meaning(self, text: str) -> Hashable:
        code = read(self.syntax, text)
        # The parser supplies a missing brace by itself, which the shape would not show.
        shape: list[object] = [code.root.has_error, text.count("{") - text.count("}")]
        pending: list[Node | None] = [code.root]
        while pending:
            node = pending.pop()
            if node is None:
                shape.append(None)  # the end of a node
            elif not node.child_count or node.type in self.syntax.strings:
                shape.append(code.data[node.start_byte : node.end_byte])
            elif node.type in _WRAPPERS or (node.type in _BLOCKS and len(_statements(node)) == 1):
                pending += _statements(node)[::-1]
            elif node.type in (*_BLOCKS, "translation_unit", "program", "class_body"):
                shape.append(node.type)
                pending += [None, *_statements(node)[::-1]]
            else:
                shape.append(node.type)
                pending += [None, *(e for e in node.children[::-1] if e.type not in COMMENTS)]
        return tuple(shape)

    def _parsed(self, text: Text, edits: Iterable[Edit], line: int | None) -> Iterator[Edit]:
        """Keep the edits that the parser can read, and make dearer those whose code is odd.

        The file may have other slips, so an error counts only near the edit and near `line`.
        """
        if not read(self.syntax, text.text).complete:
            return
        cheapest = {each.text: each for each in sorted(edits, key=lambda each: -each.cost)}
        for edit in sorted(cheapest.values(), key=lambda each: each.cost)[:_MOST_PARSED]:
            root = syntax.parse_once(self.syntax.grammar, edit.text.encode(errors="replace"))
            if root is None:
                continue
            rows = range(min(edit.line, line or edit.line) - 1, max(edit.line, line or edit.line))
            nodes = list(_on_rows(root, rows))
            if any(_is_error_on(node, rows) for node in nodes):
                continue
            cost = edit.cost + sum(_oddness(node) for node in nodes if node.start_point[0] in rows)
            yield replace(edit, cost=cost)


def _statements(node: Node) -> list[Node]:
    """List a node's parts, less the empty statements."""
    return [
        each for each in parts(node) if each.end_byte - each.start_byte > 1 or each.text != b";"
    ]


def _on_rows(root: Node, rows: range) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.start_point[0] < rows.stop and node.end_point[0] >= rows.start:
            yield node
            pending += node.children


def _is_error_on(node: Node, rows: range) -> bool:
    """Say whether the parser stumbled on this line.

    A long stretch that could not be parsed is due to something else.
    """
    if node.is_missing:
        return node.type != "}"
    return node.is_error and node.end_point[0] - node.start_point[0] <= len(rows) + 1


def _operator(node: Node | None) -> str:
    """Give the operator of a binary expression or `=` for an assignment, within any brackets."""
    while node is not None and node.type == "parenthesized_expression":
        node = next(iter(parts(node)), None)
    if node is None or node.type not in ("binary_expression", "assignment_expression"):
        return ""
    operator = node.child_by_field_name("operator")
    return operator.type if operator and node.type == "binary_expression" else "="


def _oddness(node: Node) -> int:
    """Say how unlike a beginner's code a node is, as a bracket in the wrong place makes it."""
    inner = parts(node)
    if node.type in ("if_statement", "while_statement", "for_statement", "else_clause"):
        oddness = (
            ABSURD if len(_statements(node)) < len(inner) or node.children[-1].type == ";" else 0
        )
        if node.type == "for_statement":  # where commas are usual
            oddness -= ABSURD * sum(each.type == "comma_expression" for each in inner)
        return oddness
    if node.type == "comma_expression":
        return 0 if inner[-1].type == "comma_expression" else ABSURD
    if node.type == "parenthesized_expression" and inner:
        return 2 if inner[0].type == "string_literal" else 0
    if node.type in ("abstract_parenthesized_declarator", "parenthesized_declarator"):
        return 1
    if node.type == "expression_statement" and inner:
        has_effect = _WITH_EFFECT.search(inner[0].type) or _operator(inner[0]) in ("<<", ">>")
        return 0 if has_effect or inner[0].type == "comma_expression" else ABSURD
    if node.type in _INDEXING and inner:
        index = inner[-1]
        if _operator(index) in (*_COMPARING, *_JOINING, "=", "<<", ">>"):
            return 2
        is_sum = index.type == "binary_expression"
        return int(is_sum and any(each.type in _INDEXING for each in parts(index)))
    if node.type == "argument_list":
        odd = (*_COMPARING, *_JOINING, "=", "<<", ">>")
        return int(any(_operator(each) in odd for each in inner))
    if node.type == "binary_expression" and _operator(node) not in _JOINING:
        nested = 0
        if _operator(node) != "<<":
            nested = sum(_operator(each) in (*_JOINING, *_COMPARING) for each in inner)
        if _operator(node) in ("<<", ">>") and inner[-1].type == "parenthesized_expression":
            nested += _operator(inner[-1]) in ("<<", ">>")
        return 2 * nested
    if node.type == "assignment_expression" and inner:
        return 2 if inner[0].type in ("binary_expression", "call_expression") else 0
    if node.type == "compound_statement":
        return 2 * sum(each.type == "function_definition" for each in inner)
    return 0


def _statement_around(text: Text, at: int) -> range:
    """Give the tokens of the whole lines that hold a token, the one before it, and their rest."""
    if at < 0:
        return range(0)

    def goes_on(index: int) -> bool:
        return text.spelt(index) not in _ENDINGS and text.kind(index) not in ("", "directive")

    first = last = text.line_of(text.tokens[at].start)
    if at and brackets.surplus(text, text.on_lines(first, first), "(") == 0:
        before = text.line_of(text.tokens[at - 1].start)
        if any(brackets.surplus(text, text.on_lines(before, before), each) for each in "(["):
            first = before
    for _ in range(_MOST_STATEMENT_LINES):
        places = text.on_lines(first, last)
        if goes_on(places.start - 1):
            first = text.line_of(text.tokens[places.start - 1].start)
        elif goes_on(places.stop - 1) and places.stop < len(text.tokens):
            last = text.line_of(text.tokens[places.stop].start)
        else:
            break
    return text.on_lines(first, last)


def _unpaired_before(text: Text, statement: range) -> range:
    """Find an earlier statement with a lone bracket, which the compiler may have read past."""
    earlier = range(statement.start)
    for opener in "([":
        if brackets.surplus(text, earlier, opener) > 0:
            waiting = []
            for index in earlier:
                if text.spelt(index) == opener:
                    waiting.append(index)
                elif text.spelt(index) == CLOSERS[opener]:
                    waiting[-1:] = []
            return _statement_around(text, waiting[0])
    return range(0)


def _unknown_places(statement: range, at: int) -> range:
    """List the places where a name may be misspelt.

    A misspelt keyword is taken for a name, so the compiler stumbles only after it.
    """
    return range(max(0, min(statement.start, at - 2)), max(statement.stop, at + 1))


def _inline_braces(text: Text, statement: range) -> Iterator[Edit]:
    """Suggest the lacking brace of a list of values, as in `{1, 2, 3;`."""
    lone = brackets.surplus(text, range(len(text.tokens)), "{")
    for index in statement:
        if lone > 0 and text.spelt(index + 1) in (";", ")") and text.kind(index) != "sign":
            opened = [n for n in range(statement.start, index) if text.spelt(n) == "{"]
            if any(text.spelt(n - 1) in ("=", "]") for n in opened):
                yield text.add_after(index, "}")
        elif lone < 0 and text.spelt(index) in ("=", "]") and index + 1 in statement:
            yield text.add_before(index + 1, "{")


def _sign_edits(text: Text, at: int, complaint: Complaint) -> Iterator[Edit]:
    """Suggest a `;`, `:` or `,` more, fewer or in another's place, near where the compiler is."""
    line = text.on_lines(complaint.line, complaint.line)
    near = range(max(0, at - 2), min(len(text.tokens), at + 2))
    for index in sorted({*near, *line[:40], *range(max(0, line.start - 1), line.start)}):
        spelt, following = text.spelt(index), text.spelt(index + 1)
        is_last = text.ends_line(index) or following == "}"
        if text.kind(index) == "directive":
            if re.fullmatch(r"\s*#\s*define\s+\w+\s+[\w.]+\s*;\s*", spelt):
                yield from _bare_definition(text, index)
            continue
        if _is_in_for(text, index):
            yield from spelling.splittings(text, index, ";", ())
        if spelt in (";", ":", ",", ".", "`"):
            yield from _for_sign(text, index, is_last, index in near)
        elif text.kind(index) != "sign" or spelt in (")", "]", "}", "++", "--"):
            if is_last and following not in (";", "("):
                yield text.add_after(index, ";")
            elif _is_in_for(text, index) or (index in near and _may_begin(text, index + 1)):
                yield text.add_after(index, ";", LESS_USUAL)
            if "case" in (text.spelt(index - 1), text.spelt(index - 2)) or spelt in _LABELS:
                yield text.add_after(index, ":")
            elif index in near:
                yield from _between_operands(text, index)
        elif spelt == "(" and text.spelt(index - 1) == "for":
            yield text.add_after(index, ";", LESS_USUAL)
    yield from _far_semicolons(text, at, complaint)


_LABELS = ("default", "public", "private", "protected")


def _may_begin(text: Text, index: int) -> bool:
    """Tell whether a statement may begin here, in the middle of a line."""
    is_type = text.spelt(index - 1) in "char int long short float double unsigned void".split()
    return text.kind(index) == "word" and not is_type


def _for_sign(text: Text, index: int, is_last: bool, is_near: bool) -> Iterator[Edit]:
    spelt = text.spelt(index)
    is_doubled = spelt in (text.spelt(index - 1), text.spelt(index + 1))
    if spelt == ";" and _ends_head(text, index - 1) and is_near:
        yield text.remove(index)
    elif is_doubled or (spelt != "." and (is_near or not is_last)):
        yield text.remove(index, USUAL if is_doubled else LESS_USUAL)
    if spelt != ";" and (is_last or _is_in_for(text, index)):
        yield text.change(index, ";", USUAL if spelt != "," or is_last else LESS_USUAL)
    if spelt == ";" and ("case" in map(text.spelt, (index - 2, index - 3)) or is_near):
        yield text.change(index, ":", LESS_USUAL)
    if spelt in (";", ".") and is_near:
        yield text.change(index, ",", LESS_USUAL)


def _between_operands(text: Text, index: int) -> Iterator[Edit]:
    """Suggest a sign between two values.

    Two values side by side lack a comma, unless an operator would do as well.
    """
    following = text.tokens[index + 1] if index + 1 < len(text.tokens) else None
    is_address = text.kind(index) == "string" and following and following.text == "&"
    if following is None or (following.kind == "sign" and not is_address):
        return
    if text.ends_line(index):
        line = text.line_of(text.tokens[index].start)
        if brackets.surplus(text, text.on_lines(line, line), "(") == 1:
            yield text.add_after(index, ");", LESS_USUAL)
        return
    yield text.add_after(index, ",", LESS_USUAL)
    yield text.add_after(index, " :", RARE)
    if text.kind(index) != "string" or text.name.endswith(".java"):
        yield replace(text.add_after(index, " +", LESS_USUAL), is_rival=True)


def _far_semicolons(text: Text, at: int, complaint: Complaint) -> Iterator[Edit]:
    """Suggest removing a `;` whose harm shows only later, as one after `if (...)` does."""
    if re.search(r"else|break|continue|case label", complaint.message) or complaint.name:
        for index in range(at - 1, -1, -1):
            if text.spelt(index) == ";" and _ends_head(text, index - 1):
                yield replace(text.remove(index, LESS_USUAL), line=complaint.line)
                break
    used = {text.spelt(index) for index in text.on_lines(complaint.line, complaint.line)}
    for index, token in enumerate(text.tokens[:at]):
        defined = re.fullmatch(r"\s*#\s*define\s+(\w+)\s+[\w.]+\s*;\s*", token.text)
        if defined and defined[1] in used:
            for edit in _bare_definition(text, index):
                yield replace(edit, line=complaint.line)


def _bare_definition(text: Text, index: int) -> Iterator[Edit]:
    place = text.tokens[index].start + text.spelt(index).rindex(";")
    yield text.edit(place, place + 1, "", "Remove an extra `;`")


def _opener_of(text: Text, closer: int) -> int:
    depth = 0
    for index in range(closer, max(-1, closer - 400), -1):
        depth += {")": 1, "(": -1}.get(text.spelt(index), 0)
        if not depth:
            return index
    return -1


def _ends_head(text: Text, index: int) -> bool:
    """Tell whether a token is the `)` of an `if`, a loop or a function that a block follows."""
    if text.spelt(index) != ")":
        return False
    return text.spelt(_opener_of(text, index) - 1) in _HEADS or text.spelt(index + 2) == "{"


def _is_in_for(text: Text, index: int) -> bool:
    depth = 0
    for earlier in range(index, max(0, index - 60), -1):
        depth += {")": 1, "(": -1}.get(text.spelt(earlier), 0)
        if depth < 0:
            return text.spelt(earlier - 1) == "for"
    return False


def _head_edits(text: Text, statement: range) -> Iterator[Edit]:
    """Suggest both brackets of a condition or of `main`, or both semicolons of a `for`."""
    for index in statement:
        token = text.tokens[index]
        if token.text == "main" and text.spelt(index + 1) == "{":
            yield text.add_after(index, "()", LESS_USUAL)
        if token.text == "for" and (plain := _FOR_WITH_COMMAS.match(text.text, token.start)):
            head = plain[0].replace(",", ";")
            yield text.edit(*plain.span(), head, "Write `;` for `,` in the head of a loop")
        if token.text not in ("if", "while", "switch") or index + 1 not in statement:
            continue
        ends = (n for n in statement if n > index)
        last = next((n for n in ends if text.spelt(n + 1) == "{" or text.ends_line(n)), None)
        if last is None or text.spelt(last) in _ENDINGS or _opener_of(text, last) == index + 1:
            continue
        start, end = text.tokens[index + 1].start, text.tokens[last].end
        summary = "Put brackets round a condition"
        yield text.edit(start, end, f"({text.text[start:end]})", summary, LESS_USUAL)


def with_line_on_top(text: Text, line: str, like: str) -> Edit:
    """Add an include or an import after the last line that begins `like` it, or above the code."""
    code = next((n for n, each in enumerate(text.tokens) if each.text == "{"), len(text.tokens))
    last_line = text.line_of(text.tokens[code - 1].start) if code else 1
    summary = f"Add `{line}`"
    opened = 0  # conditions of the preprocessor; an include guard is the only one to add within
    place = None
    for number, written in enumerate(text.lines[:last_line], 1):
        opened += bool(re.match(r"\s*#\s*if(?!ndef)", written))
        if not opened and re.match(like, written) and text.on_lines(number, number):
            place = text.start_of(number + 1)
        opened -= bool(opened and re.match(r"\s*#\s*endif", written))
    if place is not None:
        return text.edit(place, place, f"{line}\n", summary)
    first = text.line_of(text.tokens[0].end - 1) if text.tokens else 1
    blanks = [n for n in range(1, first) if not text.lines[n - 1].strip()]
    outside = (n for n in blanks if _is_outside_comments(text, text.start_of(n)))
    place = text.start_of(next(outside, first - 1) + 1)  # beneath the file's header comment
    gap = "" if re.match(r"\s*(?:#|import|using)", text.text[place:]) else "\n"
    return text.edit(place, place, f"{line}\n{gap}", summary)


def _is_outside_comments(text: Text, offset: int) -> bool:
    return text.text.rfind("/*", 0, offset) <= text.text.rfind("*/", 0, offset)
