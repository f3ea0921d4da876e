"""Whatever a compiler or a student's process says is read without a crash."""

import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.model import Failure, Source
from grader.kit.signature import ValueType
from grader.languages.compiled import wire
from grader.languages.native import advice, crashes, units
from grader.languages.native.building import leading_includes

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
SCALARS = {
    "int": st.integers(-(2**31), 2**31 - 1),
    "long": st.integers(-(2**63), 2**63 - 1),
    "float": st.floats(allow_nan=False),
    "bool": st.booleans(),
    "str": st.text(st.characters(codec="utf-8")),
}
PIECES = [*(bytes([tag]) for tag in b"iufTFNslocx"), b"\0\0\0\0", b"\1\0\0\0", b"\xff" * 4]
WORDS = """a.c :1 :2: error: note: warning: ' " /* */ // #include <vector> main( ) { 0x1234567
    runtime undefined reference to In file included from [labgrader crash] stack ff""".split()
chatter = st.lists(st.sampled_from([*WORDS, " ", " ", "\n"])).map("".join)


@seeded
@given(st.data(), st.sampled_from(sorted(SCALARS)), st.integers(0, 2))
def test_values_survive_the_trip(data, scalar, depth):
    values = SCALARS[scalar]
    for _ in range(depth):
        values = st.lists(values, max_size=4)
    value = data.draw(values)
    assert repr(wire.decode(wire.encode(value, ValueType(scalar, depth)))) == repr([value])


@pytest.mark.parametrize(
    ("value", "scalar"),
    [(2**31, "int"), (True, "int"), (1, "bool"), (math.pi, "long"), (None, "str")],
)
def test_a_value_is_never_bent_to_fit(value, scalar):
    with pytest.raises(TypeError):
        wire.encode(value, ValueType(scalar))


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=8)).map(b"".join))
def test_any_reply_is_read_or_refused(body):
    with contextlib.suppress(wire.Malformed):
        assert len(wire.decode(body)) <= len(body)


@pytest.mark.parametrize(
    "body",
    [b"l\1\0\0\0" * 5000 + b"N", b"l\xff\xff\xff\xff", b"i\0", b"l\1\0\0\0o\1\0\0\0", b"xNNN"],
)
def test_hostile_replies_are_refused(body):
    with pytest.raises(wire.Malformed):
        wire.decode(body)


@seeded
@given(chatter)
def test_any_text_is_read(text):
    assert all(error.file in ("", "a.c") for error in advice.read_errors(text, ["a.c"]))
    link = advice.link_failure(text, [Source("a.c", text)])
    assert link is None or link.kind == "build"
    printed, report = crashes.split_report(text.encode())
    assert printed.decode() + report == text
    assert crashes.explain_crash(
        Failure("crash", "It crashed: x"), "", report, lambda _: ()
    ).message
    assert units.read("c", Source("a.c", text)).bare.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("// hi\n#include <map> // why\n#include <cstdio>\n# include<set>\nint x;", {"map", "set"}),
        ("/*\n#include <map>\n*/\n#include <set>", {"set"}),
        ("// goes on \\\n#include <map>\n", set()),
        ("#if 0\n#include <map>\n#endif", set()),
        ("#define _GLIBCXX_DEBUG\n#include <map>", set()),
        ('#include <set>\n#include "own.h"\n#include <map>', {"set"}),
    ],
)
def test_only_what_a_file_surely_includes_first_is_precompiled(text, names):
    assert leading_includes(units.read("cpp", Source("a.cpp", text))) == names
