"""The decoder of student messages, under a seeded fuzz."""

import contextlib
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.engine.api.values import same, show
from grader.languages.python import connection as replies
from grader.sandbox.guest import wire

FUZZ = settings(derandomize=True, max_examples=300, deadline=None, database=None)
TAGS = (
    "int bytes bytearray Decimal date time datetime tuple deque set frozenset complex range "
    "Fraction dict object again list other"
).split()
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
ODD_TEXT = st.sampled_from(["sNaN", "1e999999999999", "0x", "ff", "2020-02-30", "-0x" + "f" * 99])
TAGGED = st.recursive(
    SCALARS | ODD_TEXT,
    lambda inner: (
        st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(TAGS), inner, max_size=2)
    ),
    max_leaves=12,
)
KEYS = st.integers() | st.text(max_size=3) | st.tuples(st.integers(), st.booleans())
PLAIN = st.recursive(
    SCALARS | st.binary(max_size=4) | st.fractions() | st.integers(-(2**300), 2**300) | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.sets(KEYS, max_size=3)
        | st.dictionaries(KEYS, inner, max_size=3)
    ),
    max_leaves=8,
)


def read(message):
    return replies.read_value(replies.parse_reply(message).get("value"), lambda handle: handle)


def as_message(data):
    return json.dumps({"value": data}).encode()


@FUZZ
@given(PLAIN)
def test_plain_values_survive_the_trip(value):
    back = read(as_message(wire.encode(value, repr)))
    assert same(back, value, nan_is_nan=True)
    assert type(back) is type(value)


@FUZZ
@given(TAGGED)
def test_any_json_is_read_or_refused(data):
    for reader in (
        replies.read_names,
        replies.read_frames,
        lambda d: tuple(replies.Values(repr, [[]]).updates(d)),
    ):
        with contextlib.suppress(replies.Malformed):
            assert isinstance(reader(data), tuple | dict)
    with contextlib.suppress(replies.Malformed):
        assert len(show(read(as_message(data)))) < 2100


@FUZZ
@given(PLAIN, st.data())
def test_damaged_messages_are_read_or_refused(value, data):
    message = bytearray(as_message(wire.encode(value, repr)))
    start = data.draw(st.integers(0, len(message)))
    message[start : start + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    with contextlib.suppress(replies.Malformed):
        assert len(show(read(bytes(message)))) < 2100


CLASHING = [{"int": hex(n * (2**61 - 1))} for n in range(5, 20_000)]


@pytest.mark.parametrize(
    "body",
    [
        b"[" * 500_000 + b"]" * 500_000,
        b"[" * 150 + b"]" * 150,
        b'{"tuple":[' * 120 + b"]}" * 120,
        b"9" * 1_000_000,
        json.dumps({"set": CLASHING}).encode(),
        json.dumps({"dict": [[key, 0] for key in CLASHING]}).encode(),
        json.dumps({"Fraction": [{"int": "f" * 900_000}, {"int": "e" * 900_000}]}).encode(),
        b'{"Fraction":[1,0]}',
        b'{"Decimal":"1e999999999"}',
        b'{"set":[[1]]}',
        json.dumps([[0], *([{"again": n}] * 2 for n in range(60))]).encode(),
    ],
    ids=range(11),
)
def test_huge_deep_and_costly_messages_are_refused(body):
    with pytest.raises(replies.Malformed):
        read(b'{"value":' + body + b"}")


def test_a_message_of_too_many_values_is_not_parsed():
    assert replies.parse_reply(b'{"value":[' + b"[]," * 3_000_000 + b"0]}") == {"stop": "large"}
    assert math.isnan(read(b'{"value":NaN}'))
