"""This builds C++, with code that calls a lab's functions, constructors and methods."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grader.kit.signature import Signature, ValueType
from grader.languages.compiled.entries import parameters
from grader.languages.cpp.description import LANGUAGE
from grader.languages.native.harness import Harness, entry_mark, getter
from grader.languages.native.program import NativeToolchain

_TYPES = {"int": "int", "long": "long long", "float": "double", "bool": "bool", "str": "string"}
_TEXT_SHAPE = 100  # as labgrader_calls.hpp has it
_OPENING = """\
#pragma GCC system_header
void labgrader_forget_input() {
#if defined(_GLIBCXX_IOSTREAM) || defined(_LIBCPP_IOSTREAM)
#undef clear
  std::cin.clear();
#endif
}"""
_PARAMETERS = "(labgrader_int labgrader_n, void *labgrader_self)"


class CppHarness(Harness):
    headers = ("labgrader_calls.hpp", "labgrader_calls.h")
    attempt = "attempt.cpp"

    def code(self, entries: Sequence[Signature]) -> str:
        lines = [_OPENING, f"LABGRADER_UNCHECKED void *labgrader_enter{_PARAMETERS} {{"]
        for index, signature in enumerate(entries):
            body = " ".join(_entry(signature))
            lines += [entry_mark(index), f"if (labgrader_n == {index}) {{ {body} }}"]
        lines += ["return 0; }", f"LABGRADER_UNCHECKED void labgrader_destroy{_PARAMETERS} {{"]
        for index, signature in enumerate(entries):
            if signature.is_constructor:
                deletion = f"if (labgrader_n == {index}) delete {_self(signature.name)};"
                lines += [entry_mark(index), deletion]
        return "\n".join([*lines, "}", ""])

    def declaration(self, signature: Signature) -> str:
        declared = ", ".join(f"{_spell(each)} {name}" for name, each in parameters(signature))
        result = _spell(signature.returns) if signature.returns else "void"
        return f"{'' if signature.is_constructor else f'{result} '}{signature.name}({declared})"

    def has_class(self, name: str, classes: Sequence[str]) -> bool:
        return name in classes


def _spell(declared: ValueType) -> str:
    return "vector<" * declared.depth + _TYPES[declared.scalar] + ">" * declared.depth


def _self(owner: str) -> str:
    return f"static_cast< ::{owner} *>(labgrader_self)"


def _entry(signature: Signature) -> Iterator[str]:
    names = [f"labgrader_{position}" for position in range(len(parameters(signature)))]
    for position, (_, declared) in enumerate(parameters(signature)):
        shape = declared.depth
        if declared.scalar == "str":
            shape += _TEXT_SHAPE
        if shape:
            lasting = int(signature.is_constructor)
            yield f"labgrader_argument<{shape}> {names[position]}({position}, {lasting});"
        else:
            yield f"{getter(declared.scalar, names[position])};"
    call = f"{signature.name}({', '.join(names)})"
    if signature.is_constructor:
        yield f"return new ::{call};"
        return
    call = f"{_self(signature.owner)}->{call}" if signature.owner else f"::{call}"
    yield f"labgrader_put({call});" if signature.returns else f"{call}; labgrader_put_tag('N');"


class Cpp(NativeToolchain):
    language = LANGUAGE
    commands = ("g++", "clang++", "c++")
    dialect = "c++"
    harness = CppHarness()
    packages = ("build-essential", "gcc-c++")


TOOLCHAIN = Cpp()
