"""The guide for C, C++ and Java."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from grader.analysis import syntax
from grader.analysis.style.brace_blocks import BLOCKS, CASES, LISTS, braces_balance, items
from grader.analysis.style.faults import Fault, too_long
from grader.analysis.style.indentation import Layout
from grader.analysis.syntax import first_row, last_row, parts
from grader.kit.style_schema import Guide

_NOT_STATEMENTS = CASES | {"access_specifier", "labeled_statement", "enum_constant", "enumerator"}
_NOT_MUTABLE = frozenset({"const", "constexpr", "extern"})


def faults(code: syntax.Code, layout: Layout, guide: Guide) -> Iterator[Fault]:
    for row, line in enumerate(code.lines):
        width = layout.width(row, line)
        if line.strip() and width > guide.max_columns + layout.excess(row):
            yield too_long("line_length", row, width, guide.max_columns)
        if line.endswith((" ", "\t")):
            message = "This line ends with spaces or tabs that you can't see."
            if line.isspace():
                message = "This line looks blank, but holds spaces or tabs."
            yield Fault("trailing_space", row, message, "Delete them.")
    yield from _crowded_lines(code)
    for node in code.find("goto_statement"):
        if not node.has_error:
            yield Fault(
                "goto",
                first_row(node),
                "`goto` makes a program hard to follow.",
                "Use a loop with `break` or `continue`, or a function with `return`.",
            )
    java = code.language == "java"
    for name in _static_fields(code) if java else _global_variables(code):
        yield Fault(
            "mutable_global",
            first_row(name),
            f"`{code.text_of(name, 60)}` is a global variable, which any function can change.",
            "Declare it inside a function and pass it to those that need it. If it never "
            f"changes, mark it `{'final' if java else 'const'}`.",
        )


def _crowded_lines(code: syntax.Code) -> Iterator[Fault]:
    ends = (b";", b"}") if braces_balance(code) else (b";",)
    for block in [code.root, *code.find(*(BLOCKS | CASES) - LISTS, "enum_body_declarations")]:
        members = [] if block.is_error else items(code, block)
        for before, after in pairwise(members):
            if (
                last_row(before) == first_row(after)
                and code.data.endswith(ends, 0, before.end_byte)
                and _is_statement(code, before)
                and _is_statement(code, after)
                # As in `} break;`, where only one of the two is written on this line.
                and not (before.type in BLOCKS and first_row(before) < last_row(before))
            ):
                yield Fault(
                    "one_statement",
                    first_row(after),
                    "This line holds more than one statement.",
                    "Start a new line after each `;`.",
                )


def _is_statement(code: syntax.Code, node: Node) -> bool:
    return not (node.has_error or node.type in _NOT_STATEMENTS or code.text_of(node, 2) == ";")


def _static_fields(code: syntax.Code) -> Iterator[Node]:
    for field in code.find("field_declaration"):
        modifiers = {
            word.type for part in parts(field) if part.type == "modifiers" for word in part.children
        }
        if "static" in modifiers and "final" not in modifiers and not field.has_error:
            yield from (
                parts(each)[0] for each in field.children_by_field_name("declarator") if parts(each)
            )


def _global_variables(code: syntax.Code) -> Iterator[Node]:
    if code.root.is_error:
        return
    balanced = braces_balance(code)
    for scope in [code.root, *code.find("declaration_list")]:
        for member in items(code, scope):
            if member.is_error or (member.has_error and not balanced):
                break  # what follows may have spilled out of a function
            if member.type == "declaration" and not member.has_error:
                if not balanced and member.start_point[1]:
                    break
                yield from _variables(code, member)


def _variables(code: syntax.Code, declaration: Node) -> Iterator[Node]:
    for declarator in declaration.children_by_field_name("declarator"):
        layers = syntax.declarators(declarator)
        words = {
            code.text_of(part)
            for holder in (*layers, declaration)
            for part in holder.named_children[:8]
            if part.type in ("type_qualifier", "storage_class_specifier")
        }
        if not words & _NOT_MUTABLE and not syntax.declares_function(declarator):
            yield layers[-1]
