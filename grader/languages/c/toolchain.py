"""This builds C, with a harness that passes an array as a pointer and then its length."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grader.core.errors import KitError
from grader.kit.signature import Signature, ValueType
from grader.languages.c.description import LANGUAGE
from grader.languages.compiled.entries import parameters
from grader.languages.native.harness import Harness, entry_mark, getter
from grader.languages.native.program import NativeToolchain

_TYPES = {"int": "int ", "long": "long long ", "float": "double ", "bool": "bool ", "str": "char *"}
_PUT = {"bool": "labgrader_put_bool", "str": "labgrader_put_str"}
# Other elements have several fair spellings, such as `const char *`, so they pass as `void *`.
_CHECKED = {"int": "labgrader_int", "float": "labgrader_float", "bool": "_Bool"}
_MISMATCHES = ("incompatible-pointer-types", "int-conversion")
_NO_CONCERN = """pedantic conversion sign-conversion float-conversion double-promotion cast-qual
    declaration-after-statement unused-parameter unused-result switch-default c++-compat""".split()


class CHarness(Harness):
    headers = ("labgrader_calls.h",)
    attempt = "attempt.c"

    def code(self, entries: Sequence[Signature]) -> str:
        lines = [f'#pragma GCC diagnostic ignored "-W{name}"' for name in _NO_CONCERN]
        lines += [f'#pragma GCC diagnostic error "-W{name}"' for name in _MISMATCHES]
        lines += [
            "void labgrader_forget_input(void) {}",
            "void labgrader_destroy(labgrader_int labgrader_n, void *labgrader_self) {}",
            "void *labgrader_enter(labgrader_int labgrader_n, void *labgrader_self) {",
        ]
        for index, signature in enumerate(entries):
            _insist_on_c(signature)
            body = " ".join(_entry(signature))
            lines += [entry_mark(index), f"if (labgrader_n == {index}) {{ {body} }}"]
        return "\n".join([*lines, "return 0; }", ""])

    def declaration(self, signature: Signature) -> str:
        declared = []
        for name, each in parameters(signature):
            declared.append(_spell(each) + name)
            declared += [f"int {name}_length", f"int *{name}_lengths"][: each.depth]
        returns = signature.returns
        declared += ["int *length", "int **lengths"][: returns.depth if returns else 0]
        result = _spell(returns) if returns else "void "
        return f"{result}{signature.name}({', '.join(declared) or 'void'})"

    def has_class(self, name: str, classes: Sequence[str]) -> bool:
        return True  # a method is an ordinary function here


def _insist_on_c(signature: Signature) -> None:
    types = [each for _, each in parameters(signature)]
    too_deep = any(each.depth > 2 for each in [*types, *filter(None, [signature.returns])])
    if too_deep or (signature.is_constructor and types):
        raise KitError(
            f"rubric.yaml: `{signature.dotted}` can't be called in C, which has no constructors "
            "and no lists more than two deep. Change it, or take `c` out of the lab's languages."
        )


def _spell(declared: ValueType) -> str:
    return _TYPES[declared.scalar] + "*" * declared.depth


def _element(declared: ValueType) -> str:
    return _CHECKED.get(declared.scalar, "void") if declared.depth == 1 else "void"


def _entry(signature: Signature) -> Iterator[str]:
    if signature.is_constructor:
        yield 'return (void *)"";'  # any address will do for an object with nothing in it
        return
    yield f"(void)sizeof(&{signature.name});"  # an error, where a call would only be a warning
    arguments, reports = [], []
    for position, (_, declared) in enumerate(parameters(signature)):
        name = f"labgrader_{position}"
        if not declared.depth:
            yield f"{getter(declared.scalar, name)};"
            arguments.append(name)
            continue
        kind, rows = f"'{declared.scalar[0]}'", f"&{name}_rows" if declared.depth == 2 else "0"
        yield f"labgrader_int {name}_n, *{name}_rows = 0;"
        yield f"{_element(declared)} *{name} = labgrader_get_array({kind}, &{name}_n, {rows});"
        arguments += [name, f"{name}_n", f"{name}_rows"][: declared.depth + 1]
        reports.append(f"if (labgrader_put_changed({position})) {{ {_put_array(declared, name)} }}")
    yield from _call(signature, arguments)
    yield from reports


def _call(signature: Signature, arguments: list[str]) -> Iterator[str]:
    returns, name = signature.returns, "labgrader_result"
    arguments += [f"&{name}_n", f"&{name}_rows"][: returns.depth if returns else 0]
    call = f"({signature.name})({', '.join(arguments)})"
    if returns is None:
        yield f"{call}; labgrader_put_tag('N');"
    elif returns.depth:
        yield f"labgrader_int {name}_n = 0, *{name}_rows = 0;"
        yield f"const {_element(returns)} *{name} = {call}; {_put_array(returns, name)}"
    else:
        yield f"{_PUT.get(returns.scalar, 'LABGRADER_PUT_NUMBER')}({call});"


def _put_array(declared: ValueType, name: str) -> str:
    kind, rows = declared.scalar[0], int(declared.depth == 2)
    return f"labgrader_put_array('{kind}', {name}, {name}_n, {name}_rows, {rows});"


class C(NativeToolchain):
    language = LANGUAGE
    commands = ("gcc", "clang", "cc")
    dialect = "c"
    harness = CHarness()
    packages = ("build-essential", "gcc")


TOOLCHAIN = C()
