"""These are the nodes that the grammars of C, C++ and Java have, and the shapes of their
statements.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice

from tree_sitter import Node

from grader.analysis.syntax import Loop, Shapes, Syntax, Tokens, names, parts

# Each `<` may or may not open a template, and the parser's memory grows with the square of them.
_ANGLE_BRACKETS = 2000
_ANGLE_BRACKET = re.compile(rb"(?<!<)<(?![<=])")
_WRAPPED_DECLARATORS = ("reference_declarator", "parenthesized_declarator", "attributed_declarator")


def brace_syntax(grammar: str, style: str, outline: str) -> Syntax:
    return Syntax(
        grammar,
        comment_sign="//",
        strings=("string_literal", "raw_string_literal", "char_literal", "character_literal"),
        numbers=(
            *("number_literal", "preproc_arg"),
            *("decimal_integer_literal", "decimal_floating_point_literal"),
        ),
        functions=(
            *("function_definition", "method_declaration"),
            *("constructor_declaration", "compact_constructor_declaration"),
        ),
        operations=tuple(f"{k}_expression" for k in ("binary", "unary", "update", "assignment")),
        calls=("call_expression", "method_invocation", "object_creation_expression"),
        lookups=("field_expression", "field_access", "subscript_expression", "array_access"),
        branches=(
            *(f"{kind}_statement" for kind in "if for enhanced_for while do switch".split()),
            *("for_range_loop", "switch_expression"),
        ),
        simple_statements=tuple(
            f"{k}_statement" for k in "expression break continue throw".split()
        ),
        name_of=_name_of,
        safe_length=_safe_length,
        style=style,
        outline=outline,
        shapes=_SHAPES,
    )


def declarators(node: Node | None) -> list[Node]:
    """List the layers of a C or C++ declarator from the outside in, so that the name comes last."""
    layers = []
    while node is not None:
        layers.append(node)
        if node.type in _WRAPPED_DECLARATORS:
            node = next(iter(parts(node)), None)
        else:
            node = node.child_by_field_name("declarator")
    return layers


def declares_function(declarator: Node | None) -> bool:
    """Tell a function, `f(int)` or `*f(int)`, from a variable such as the pointer `(*f)(int)`."""
    layers = declarators(declarator)
    return len(layers) > 1 and layers[-2].type == "function_declarator"


def _name_of(function: Node) -> Node | None:
    layers = declarators(function.child_by_field_name("declarator"))
    return layers[-1] if layers else function.child_by_field_name("name")


def _safe_length(data: bytes) -> int:
    excess = next(islice(_ANGLE_BRACKET.finditer(data), _ANGLE_BRACKETS, None), None)
    return excess.start() if excess else len(data)


def _with_condition(loop: Node, tokens: Callable[[Node | None], Tokens]) -> Loop:
    return Loop(tokens(loop.child_by_field_name("condition")) or ["true"])


def _over_elements(loop: Node, tokens: Callable[[Node | None], Tokens]) -> Loop:
    field = loop.child_by_field_name
    element = tokens(field("name") or field("declarator"))[-1:]
    whole, index = tokens(field("value") or field("right")), f"$ {loop.start_byte}"
    return Loop(
        [index, "<", *whole, ".", "$length"],
        before=[[index, "=", "0"]],
        first=[[*element, "=", *whole, "[", index, "]"]],
        last=[[index, "+=", "1"]],
    )


# How programs are compared.
_SHAPES = Shapes(
    names=frozenset(
        "identifier field_identifier type_identifier namespace_identifier "
        "statement_identifier".split()
    ),
    blocks=frozenset(
        "translation_unit compound_statement declaration_list field_declaration_list program block "
        "class_body interface_body constructor_body enum_body enum_body_declarations switch_block "
        "switch_block_statement_group".split()
    ),
    compounds=frozenset(
        "function_definition method_declaration constructor_declaration class_declaration "
        "compact_constructor_declaration interface_declaration enum_declaration record_declaration "
        "class_specifier struct_specifier namespace_definition template_declaration if_statement "
        "else_clause switch_statement switch_expression case_statement switch_rule try_statement "
        "try_with_resources_statement catch_clause finally_clause labeled_statement "
        "static_initializer synchronized_statement preproc_if preproc_ifdef preproc_else".split()
    ),
    classes=frozenset(
        "class_declaration interface_declaration enum_declaration record_declaration "
        "class_specifier struct_specifier".split()
    ),
    macros=frozenset({"preproc_def", "preproc_function_def"}),
    statement_endings=("_statement", "declaration", "_definition"),
    ignored=frozenset(
        "preproc_include using_declaration import_declaration package_declaration "
        "access_specifier".split()
    ),
    declarations=frozenset({"declaration", "field_declaration", "local_variable_declaration"}),
    brackets=frozenset({"parenthesized_expression", "condition_clause"}),
    casts=frozenset({"cast_expression"}),
    type_arguments=frozenset({"type_arguments", "template_argument_list"}),
    binaries=frozenset({"binary_expression"}),
    sequences=frozenset({"comma_expression", "expression_statement"}),
    loops={
        **dict.fromkeys(("for_statement", "while_statement", "do_statement"), _with_condition),
        **dict.fromkeys(("enhanced_for_statement", "for_range_loop"), _over_elements),
    },
    spellings={
        "struct": "class",
        "nullptr": "NULL",
        "and": "&&",
        "or": "||",
        "not": "!",
        "long": "int",
        "float": "double",
        "$Long": "$Integer",
        "$LinkedList": "$ArrayList",
        "$ArrayDeque": "$ArrayList",
        "$TreeMap": "$HashMap",
        "$TreeSet": "$HashSet",
    },
    callbacks=r"run|call|compare(?:To)?|equals|hashCode|toString|iterator|paint\w*|test\w*"
    r"|\w+(?:Performed|Pressed|Released|Clicked|Moved|Dragged|Typed|Changed)|operator\W.*|~.*",
    namespaces=names("Arrays Collections Math std") | {"this"},
    readers=names(
        "getchar getchar_unlocked next nextDouble nextInt nextLine nextLong nextToken read readLine"
    ),
    parsers=names("parseDouble parseInt parseLong valueOf"),
    writers=names("print printf println write"),
    plumbing=names(
        """BufferedReader BufferedWriter File FileInputStream FileOutputStream FileReader FileWriter
        InputStreamReader OutputStreamWriter PrintStream PrintWriter Locale RuntimeException
        printStackTrace Thread AtomicInteger Executors currentTimeMillis nanoTime
        freopen sync_with_stdio"""
    ),
)
