"""This makes a C or C++ test file tell the grader of each test. Lines keep their numbers."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from grader.analysis import syntax
from grader.languages.braces.bodies import spliced
from grader.languages.native.harness import RUNTIME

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
# For tests that a macro of the course's own runs.
_UNITY_RUNNER = """
#define UnityDefaultTestRun(...) LABGRADER_UNITY_RUN(__VA_ARGS__)
#define LABGRADER_UNITY_RUN(test, name, line) \\
  LABGRADER_UNITY(name, (UnityDefaultTestRun)(test, name, line))
#line {line}
"""
_CATCH_CASE = re.compile(r"\b(?:\w+_)?(?:TEST_CASE|SCENARIO)(?:_\w+)?\s*\(")
_UNUSED = ("function", "variable", "parameter", "const-variable", "but-set-variable")
_PREPROCESSED = re.compile(r'(?m)^# \d+ "(.*)"|^#(?:define|undef) (\w+)')
_ALWAYS_RESERVED = re.compile(r"NDEBUG|if|do|while|throw|abort|exit|__assert\w*|(?i:labgrader)\w*")
_ASSERTING_MACRO = re.compile(r"(?i)test|assert|expect|require|check|unity|catch")


def instrumented(runner: str, name: str, code: syntax.Code, *, has_gaps: bool) -> str:
    """Give a test file that tells of each test.

    `has_gaps`: functions were emptied, so what only they used is now unused.
    """
    top = (SUITE_RUNTIME / "suite.h").read_text("utf-8")
    if has_gaps:
        top += "".join(f'#pragma GCC diagnostic ignored "-Wunused-{n}"\n' for n in _UNUSED)
    bare = code.blanked([*code.comments, *code.find(*code.syntax.strings)])
    unique, edits, end = re.sub(r"\W", "_", name), [], ""
    if runner == "unity":
        edits = list(_unity_tests(bare))
        for include in syntax.parts(code.root)[::-1]:
            if include.type == "preproc_include":
                macro = _UNITY_RUNNER.format(line=syntax.first_row(include) + 2)
                edits.append((include.end_byte, include.end_byte, macro))
                break
        if last := [*_UNITY_END.finditer(bare)][-1:]:
            edits.append((*last[0].span(), f"(labgrader_plant(), {last[0][0].decode()})"))
            top, end = f"{top}static void labgrader_plant(void);\n", _UNITY_PLANTED
    elif runner == "catch2":
        if _CATCH_CASE.search(bare.decode(errors="replace")):
            end = f'TEST_CASE("labgrader planted {unique}") {{ REQUIRE(1 == 2); }}'
    elif runner == "googletest":
        if re.search(rb"\b(?:TYPED_)?TEST(?:_[FP])?\s*\(", bare):
            end = f"TEST(LabgraderPlanted, In{unique}) {{ EXPECT_EQ(1, 2); }}"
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


def has_asserting_main(code: syntax.Code) -> bool:
    return any(_asserts_of_main(code))


def _functions(code: syntax.Code) -> dict[str, Node]:
    return {code.function_name(each): each for each in code.find("function_definition")}


def _asserting_names(code: syntax.Code) -> set[str]:
    """Name the functions and macros that assert, or use one that does."""
    functions = _functions(code)
    texts = {name: _whole(code, node) for name, node in functions.items() if name != "main"}
    texts |= {
        code.text_of(each.child_by_field_name("name")): _whole(code, each)
        for each in code.find("preproc_function_def")
    }
    asserting = {name for name, text in texts.items() if _ASSERTS.search(text)}
    while more := {n for n in texts.keys() - asserting if asserting & _words(texts[n])}:
        asserting |= more
    return asserting


def tests_in_main(code: syntax.Code) -> list[Node]:
    """List the statements of `main` that assert, or call a function that does."""
    main, asserting = _functions(code).get("main"), _asserting_names(code)
    tests = []
    for node in syntax.parts(main.child_by_field_name("body") if main else None):
        text = _whole(code, node)
        is_statement = node.type.endswith("statement") and node.type != "return_statement"
        if is_statement and (_ASSERTS.search(text) or asserting & _words(text)):
            tests.append(node)
    return tests


def _asserts_of_main(code: syntax.Code) -> Iterator[Edit]:
    """Make each test in a plain `main` tell of itself."""
    asserting = _asserting_names(code) & _functions(code).keys()
    for number, node in enumerate(tests_in_main(code), 1):
        text, line = _whole(code, node), syntax.first_row(node) + 1
        names = [word for word in re.findall(r"\w+", text) if word in asserting]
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
    """Make the work's `main` weak.

    A `main` for trying the code at home gives way to that of the tests.
    """
    mains = (n for n in code.find("function_definition") if code.function_name(n) == "main")
    return spliced(code, ((n.start_byte, n.start_byte, "__attribute__((weak)) ") for n in mains))


def changed_macros(preprocessed: str, own: Collection[str], tests: str) -> Iterator[str]:
    """Name the macros that the work has the last word on, and that the tests rely on.

    The work's headers are compiled along with the tests. `preprocessed` is from `-E -dD`.
    """
    is_own, others, last_by_work = False, set(), {}
    for found in _PREPROCESSED.finditer(preprocessed):
        if found[1] is not None:
            is_own = posixpath.normpath(found[1]) in own
            continue
        last_by_work[found[2]] = is_own
        if not is_own:
            others.add(found[2])
    called = set(re.findall(r"(\w+)\s*\(", tests))
    for name in (each for each, by_work in last_by_work.items() if by_work):
        is_assertion = _ASSERTING_MACRO.search(name) and (name in others or name in called)
        if is_assertion or _ALWAYS_RESERVED.fullmatch(name):
            yield f"It changes `{name}`, which the tests rely on."


def always_equal(code: syntax.Code) -> Iterator[str]:
    """Find an `==` that always holds.

    C++ can't be asked at run time what its operators do, so the syntax tree is.
    """
    for function in code.find("function_definition"):
        body = [code.text_of(each) for each in syntax.parts(function.child_by_field_name("body"))]
        is_equality = "".join(code.function_name(function).split()).endswith("operator==")
        if is_equality and ["".join(each.split()) for each in body] in (
            ["returntrue;"],
            ["return1;"],
        ):
            yield "It has a test for equality that always says yes."
