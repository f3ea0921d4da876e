"""Making a copy of a C or C++ test file tell the grader of each test. Lines keep their numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from grader.analysis import syntax
from grader.languages.braces.bodies import bodies, spliced
from grader.languages.native.harness import RUNTIME
from grader.languages.suites.events import FORGED

SUITE_RUNTIME = RUNTIME / "suites"
UNCOMPILED = "labgrader_uncompiled({});"
CATCH_MAIN = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+CATCH_CONFIG_MAIN\b.*")
Edit = tuple[int, int, str]

_ASSERTS = re.compile(r"\bassert\s*\(|labgrader_uncompiled")
_RUN_TEST = re.compile(
    rb"(?m)^(?![ \t]*#)[^\n]*?\b(RUN_TEST(?:_CASE)?|run_test)\s*\(([^;{}]*?)\)\s*;"
)
_UNITY_END = re.compile(rb"\b(?:UNITY_END|UnityEnd)\s*\(\s*\)")
_UNITY_PLANTED = """
static void labgrader_plant(void) {
  labgrader_start(0, "", "", 0);
  if (TEST_PROTECT()) TEST_ASSERT_EQUAL_INT(1, 2);
  if (Unity.CurrentTestFailed) labgrader_fail("", 0, 0, 0, 0);
  labgrader_end(0);
}
"""
_CATCH_CASE = re.compile(r"\b(?:\w+_)?(?:TEST_CASE|SCENARIO)(?:_\w+)?\s*\(")
_UNUSED = ("function", "variable", "parameter", "const-variable", "but-set-variable")
_DEFINED = re.compile(r"(?m)^[ \t]*(?:#|%:)[ \t]*(?:define|undef)[ \t]+(\w+)")
_OURS = re.compile(r"(?i:labgrader)|\b__assert|\bUnity(?:\b|[A-Z])|\b(?:Catch|testing)\s*::")
_ALWAYS_RESERVED = re.compile(r"assert|NDEBUG|if|do|while|(?:UNITY|CATCH|GTEST|INTERNAL)_\w+")
_ASSERTING_MACRO = re.compile(r"TEST|ASSERT|EXPECT|REQUIRE|CHECK")


def instrumented(runner: str, name: str, code: syntax.Code, *, has_gaps: bool) -> str:
    """`has_gaps`: functions were emptied, so what only they used is now unused."""
    top = (SUITE_RUNTIME / "suite.h").read_text("utf-8")
    if has_gaps:
        top += "".join(f'#pragma GCC diagnostic ignored "-Wunused-{n}"\n' for n in _UNUSED)
    bare = code.blanked([*code.comments, *code.find(*code.syntax.strings)])
    unique, edits, end = re.sub(r"\W", "_", name), [], ""
    if runner == "unity":
        edits = list(_unity_tests(bare))
        if edits and (last := [*_UNITY_END.finditer(bare)][-1:]):
            edits.append((*last[0].span(), f"(labgrader_plant(), {last[0][0].decode()})"))
            top, end = f"{top}static void labgrader_plant(void);\n", _UNITY_PLANTED
    elif runner == "catch2":
        cases = (body for body in bodies(code) if _CATCH_CASE.search(body.head))
        edits = [
            (b.opening + 1, b.opening + 1, "if (!labgrader_is_wanted()) { return; }") for b in cases
        ]
        end = f'TEST_CASE("labgrader planted {unique}") {{ REQUIRE(1 == 2); }}' * bool(edits)
    elif runner == "googletest":
        has_tests = re.search(rb"\b(?:TYPED_)?TEST(?:_[FP])?\s*\(", bare)
        end = f"TEST(LabgraderPlanted, In{unique}) {{ EXPECT_EQ(1, 2); }}" * bool(has_tests)
    else:
        edits = list(_asserts_of_main(code))
    return f"{top}#line 1\n{spliced(code, edits)}\n{end}\n"


def _unity_tests(bare: bytes) -> Iterator[Edit]:
    for found in _RUN_TEST.finditer(bare):
        words = re.findall(r"\w+", found[2].decode(errors="replace"))
        name = ".".join(words[: 2 if found[1].endswith(b"CASE") else 1])
        if b"void" not in found[0].split():  # a declaration
            yield found.start(1), found.start(1), f'LABGRADER_UNITY("{name}", '
            yield found.end() - 1, found.end() - 1, ")"


def _asserts_of_main(code: syntax.Code) -> Iterator[Edit]:
    """Each statement of `main` that asserts, or calls a function that does, is a test."""
    functions = {code.function_name(each): each for each in code.find("function_definition")}
    texts = {name: _whole(code, node) for name, node in functions.items() if name != "main"}
    texts |= {
        code.text_of(each.child_by_field_name("name")): _whole(code, each)
        for each in code.find("preproc_function_def")
    }
    asserting = {name for name, text in texts.items() if _ASSERTS.search(text)}
    while more := {n for n in texts.keys() - asserting if asserting & _words(texts[n])}:
        asserting |= more
    main = functions.get("main")
    number = 0
    for node in syntax.parts(main.child_by_field_name("body") if main else None):
        text, line = _whole(code, node), syntax.first_row(node) + 1
        is_statement = node.type.endswith("statement") and node.type != "return_statement"
        if not is_statement or not (_ASSERTS.search(text) or asserting & _words(text)):
            continue
        number += 1
        names = [word for word in re.findall(r"\w+", text) if word in asserting & functions.keys()]
        is_test = names and not _is_given_arguments(text, names[-1])
        name, title = (names[-1], "") if is_test else (f"assertion {number}", f"Assertion {number}")
        start = f'if (labgrader_start("{name}", "{title}", __FILE__, {line})) {{ '
        if direct := re.fullmatch(r"(?s)assert\s*(\(.*\))\s*;", text):
            # It need not end the program, whose state the later assertions rely on.
            failing = f'if (!{direct[1]}) {{ labgrader_fail(__FILE__, {line}, "", "", 0); }}'
            yield node.start_byte, node.end_byte, f"{start}{failing} labgrader_end(0); }}"
        else:
            yield node.start_byte, node.end_byte, f"{start}{text} labgrader_end(0); }}"


def _is_given_arguments(statement: str, name: str) -> bool:
    return bool(re.search(rf"\b{name}\s*\(\s*[^\s)]", statement))


def _whole(code: syntax.Code, node: Node) -> str:
    return code.data[node.start_byte : node.end_byte].decode(errors="replace")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def with_weak_main(code: syntax.Code) -> str:
    """A `main` for trying the code at home gives way to that of the tests."""
    mains = (n for n in code.find("function_definition") if code.function_name(n) == "main")
    return spliced(code, ((n.start_byte, n.start_byte, "__attribute__((weak)) ") for n in mains))


def interference(programs: Sequence[syntax.Code], tests: Sequence[str]) -> Iterator[str]:
    """Headers are compiled along with the tests, so a macro there could change them."""
    used = _words(" ".join(tests))
    for code in programs:
        for name in _DEFINED.findall(code.without_comments.replace("\\\n", "")):
            if _ALWAYS_RESERVED.fullmatch(name) or (name in used and _ASSERTING_MACRO.search(name)):
                yield f"It changes `{name}`, which the tests rely on."
        if _OURS.search(code.bare):
            yield FORGED
