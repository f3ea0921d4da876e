"""This stands in for the student's objects, and compares and shows the values that they give."""

from __future__ import annotations

import builtins
import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from typing import Any, NoReturn, Protocol

import pytest

from grader.core.model import Failure
from grader.core.text import clip, nearest
from grader.languages.base import MODULE, Handle, Raised, Reply

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_SPACES = str.maketrans({" ": "·", "\t": "→", "\n": "↵"})
_AROUND = 25


def text_remedy(expected: str, actual: str) -> str:
    """Say how two texts differ in form, if that is sure. What it means is the student's to see."""
    if actual.strip() == "" != expected.strip():
        return "Nothing came out for this input. Follow your code with it, to see why."
    wanted, found = "".join(expected.split()), "".join(actual.split())
    if expected == actual:
        return ""
    if wanted == found:
        return (
            f"Only the spacing differs: {_first_place(expected, actual)} (· is a space, "
            f"↵ a line's end)."
        )
    unseen = next((c for c in found if not c.isprintable() and c not in wanted), "")
    if unseen:
        return f"The output holds a character that can't be seen, with the code {ord(unseen)}."
    if wanted.casefold() == found.casefold():
        return f"Capital letters count: {_first_place(expected, actual)}."
    numbers = _NUMBER.findall(expected), _NUMBER.findall(actual)
    words = [_NUMBER.sub("0", text).split() for text in (expected, actual)]
    if words[0] == words[1] and all(map(_is_same_number, *numbers)):
        a, b = next(pair for pair in zip(*numbers, strict=True) if pair[0] != pair[1])
        if a.lstrip("-") == b.lstrip("-"):
            return f"`{a}` is expected, not `{b}`: a zero or a tiny number keeps its sign in print."
        return f"Write numbers in the expected form, digit for digit: `{a}`, not `{b}`."
    letters = [re.findall(r"[^\W\d]+", text.casefold()) for text in (expected, actual)]
    if numbers[0] == numbers[1] and letters[0] == letters[1] and letters[0]:
        return (
            f"The words and numbers are right, but not the punctuation: "
            f"{_first_place(expected, actual)}."
        )
    if numbers[0] == numbers[1] and numbers[0]:
        return f"The numbers are right, but not the text: {_first_place(expected, actual)}."
    return ""


def _around(text: str, at: int) -> str:
    before = "…" if at > _AROUND else ""
    after = "…" if text[at + _AROUND :] else ""
    return before + text[max(0, at - _AROUND) : at + _AROUND] + after


def _is_same_number(one: str, other: str) -> bool:
    """Compare two numbers as far as the shorter goes. A whole one may come of integer division."""
    places = [len(each.partition(".")[2]) for each in (one, other)]
    slack = 0.51 * 10 ** -min(places) if min(places) and places[0] != places[1] else 0
    return one == other or (
        max(len(one), len(other)) < 16
        and math.isclose(float(one), float(other), rel_tol=0, abs_tol=slack)
    )


def _first_place(expected: str, actual: str) -> str:
    trimmed = [re.sub(r"[ \t]{1,200}\n", "\n", text).rstrip() for text in (expected, actual)]
    sides = trimmed if trimmed[0] != trimmed[1] else [expected, actual]
    at = next(n for n, (a, b) in enumerate(zip_longest(*sides)) if a != b)
    wanted, found = (_around(text, at) for text in sides)
    if "".join(expected.split()) == "".join(actual.split()):
        wanted, found = wanted.translate(_SPACES), found.translate(_SPACES)
    return f"`{wanted}` is expected, and yours has `{found}`".replace("\n", "↵")


MOST_SHOWN = 2000
_APPROX: Any = type(pytest.approx(0)).__base__  # which has no public name before pytest 9
_MOST_ITEMS = 200
_MOST_BITS = 6000
_NOUNS = {
    bool: "a truth value",
    int: "an integer",
    float: "a float",
    str: "a string",
    list: "a list",
    tuple: "a tuple",
    dict: "a dictionary",
    set: "a set",
}


def same(left: Any, right: Any, *, nan_is_nan: bool = False) -> bool:
    """Compare as `==` does, except that a truth value is no number, at any depth. 1 still equals
    1.0.
    """
    if _is_approx(left):
        left, right = right, left
    if _is_approx(right):
        return _alike_in_kind(left, right.expected) and bool(right == left)
    if nan_is_nan:
        return _equal_with_nan(left, right) and _alike_in_kind(left, right)
    return bool(left == right) and _alike_in_kind(left, right)


def _is_approx(value: Any) -> bool:
    return isinstance(value, _APPROX)


def _equal_with_nan(left: Any, right: Any) -> bool:
    if left == right:
        return True
    if type(left) is not type(right):
        return False
    if isinstance(left, float):
        return math.isnan(left) and math.isnan(right)
    if isinstance(left, list | tuple):
        return len(left) == len(right) and all(map(_equal_with_nan, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(_equal_with_nan(left[k], right[k]) for k in left)
    return False


def _alike_in_kind(left: Any, right: Any) -> bool:
    if isinstance(left, list | tuple | deque) and isinstance(right, list | tuple | deque):
        return all(map(_alike_in_kind, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        shared = (key for key in left if key in right)
        return _truths(left) == _truths(right) and all(
            _alike_in_kind(left[key], right[key]) for key in shared
        )
    if isinstance(left, set | frozenset) and isinstance(right, set | frozenset):
        return _truths(left) == _truths(right)
    if isinstance(left, bool) == isinstance(right, bool):
        return True
    return not (isinstance(left, int | float) and isinstance(right, int | float))


def _truths(members: Any) -> set[bool]:
    return {member for member in members if isinstance(member, bool)}


def show(value: Any) -> str:
    """Show a value as `repr` does, but short, and the same every time."""
    if type(value) is list and len(value) <= _MOST_ITEMS and {*map(type, value)} <= {str, float}:
        return clip(repr(value), MOST_SHOWN)
    return clip(_spell(value, [_MOST_ITEMS * 5]), MOST_SHOWN)


def _spell(value: Any, room: list[int]) -> str:
    room[0] -= 1
    if type(value) is int and value.bit_length() > _MOST_BITS:
        return f"<an integer of about {round(value.bit_length() * math.log10(2)):,} digits>"
    if type(value) in (str, bytes):
        return repr(value[: MOST_SHOWN + 1])
    if hasattr(type(value), "__label__"):
        return str(value.__label__)  # `repr` would call the student's code
    if isinstance(value, tuple):
        value = tuple(value)
    if type(value) not in (list, tuple, set, frozenset, dict, deque) or not value:
        try:
            return repr(value)
        except ValueError:
            return f"<a very large {type(value).__name__}>"
    count = min(_MOST_ITEMS, max(0, room[0]))
    if isinstance(value, dict):
        items = [f"{_spell(k, room)}: {_spell(v, room)}" for k, v in islice(value.items(), count)]
    else:
        items = [_spell(item, room) for item in islice(value, count)]
    if isinstance(value, set | frozenset):
        items.sort()
    if len(value) > count:
        items.append("…")
    inner = ", ".join(items)
    if isinstance(value, tuple):
        return f"({inner},)" if len(value) == 1 else f"({inner})"
    forms: dict[type, str] = {list: "[{}]", deque: "deque([{}])", frozenset: "frozenset({{{}}})"}
    return forms.get(type(value), "{{{}}}").format(inner)


def noun(value: Any) -> str:
    return "None" if value is None else _NOUNS.get(type(value), "an object")


def difference(expected: Any, actual: Any, printed: str = "") -> tuple[str, str]:
    """Give a message and a remedy for a wrong result."""
    expected = expected.expected if _is_approx(expected) else expected
    if actual is None and expected is not None:
        if printed.strip().endswith(str(expected)[:MOST_SHOWN]):
            remedy = "It printed the answer. Give it back with `return`, not `print`."
        else:
            remedy = (
                "Follow this call to its end. It reaches no `return`, or one with nothing after "
                "it, or one whose value is None, as that of `sort` and `append` is."
            )
        return "Your code returned nothing (None).", remedy
    numbers = {type(expected), type(actual)} == {int, float}
    if noun(expected) != noun(actual) and not numbers and noun(expected) != "an object":
        return f"Your code gave {noun(actual)} where {noun(expected)} is expected.", ""
    remedy = text_remedy(expected, actual) if type(expected) is type(actual) is str else ""
    return "Your code gave a different result than expected.", remedy


_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ARITHMETIC = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "matmul": "@",
    "and": "&",
    "or": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
}
# A test asks these of text, and would take any object's word for the answer.
_QUESTIONS = ("startswith", "endswith")


class Caller(Protocol):
    """This is what a stand-in needs of the driver that made it."""

    generation: int
    names: dict[int, str]
    made_classes: set[str]
    exceptions: dict[str, type[BaseException]]

    def call(
        self, target: Remote, name: str, args: Sequence[Any], named: Mapping[str, Any], makes: bool
    ) -> Any: ...
    def get(self, target: Remote, name: str) -> Reply: ...
    def operate(self, operation: str, form: str, *operands: Any) -> Any: ...
    def fail(self, failure: Failure) -> NoReturn: ...
    def in_context(self, failure: Failure) -> Failure: ...


class FromStudent:
    """This marks an exception as the student's doing, not the test's."""

    failure: Failure
    text: str

    def __str__(self) -> str:
        return self.text


class MissingName(FromStudent, AttributeError):
    pass


class Remote:
    """This is an object in the student's process.

    It never equals a plain value, whatever it claims.
    """

    __driver__: Caller
    __generation__: int
    __described__: Handle

    def __init__(self, driver: Caller, handle: Handle) -> None:
        vars(self).update(__driver__=driver, __generation__=driver.generation, __described__=handle)

    @property
    def __handle__(self) -> Handle:
        if self.__generation__ != self.__driver__.generation:
            raise RuntimeError(
                "an object of the student's can't be kept from one check to the next"
            )
        return self.__described__

    @property
    def __label__(self) -> str:
        """Give what a report calls it."""
        handle = self.__described__
        return self.__driver__.names.get(handle.number) or f"<{handle.type_name} object>"

    def __repr__(self) -> str:
        if self.__generation__ != self.__driver__.generation or not _is_known(self):
            return self.__label__
        return str(self.__driver__.operate("repr", "repr({})", self))

    def __getattr__(self, name: str) -> Any:
        driver, handle = self.__driver__, self.__handle__
        if name.startswith("__") and name not in handle.functions:
            raise AttributeError(name)
        if name in _QUESTIONS:
            _insist_on_known_class(self)
        if name in handle.functions or name in handle.classes:
            return Member(self, name, is_class=name in handle.classes)
        reply = driver.get(self, name)
        if reply.missing is not None:
            raise _missing(self, name, reply.missing)
        if isinstance(reply.value, Remote) and reply.value.__handle__.lineage:
            return exception_class(driver, reply.value.__handle__.lineage)
        return reply.value

    def __setattr__(self, name: str, value: Any) -> None:
        self.__driver__.operate("setattr", f"{{0}}.{name} = {{2}}", self, name, value)

    def __call__(self, *args: Any, **named: Any) -> Any:
        return self.__driver__.call(self, "", args, named, makes=self.__handle__.is_class)

    def __eq__(self, other: object) -> bool:
        driver = self.__driver__
        if not isinstance(other, Remote):
            holds_data = self.__described__.holds_data
            return holds_data and same(driver.operate("data", "{}", self), other)
        if other.__driver__ is not driver:
            return False
        if not _is_known(self):
            return self.__described__.number == other.__described__.number
        return driver.operate("eq", "{} == {}", self, other) is True

    def __format__(self, spec: str) -> str:
        return str(self.__driver__.operate("format", "format({}, {})", self, spec))

    def __reduce__(self) -> NoReturn:
        raise TypeError("an object of the student's can't be pickled. Use a suite for that")

    def __hash__(self) -> int:
        if not _is_known(self):
            return self.__described__.number
        return int(self.__driver__.operate("hash", "hash({})", self))

    def __str__(self) -> str:
        return str(self.__driver__.operate("str", "str({})", self))

    def __bool__(self) -> bool:
        return self.__driver__.operate("truth", "bool({})", self) is True

    def __len__(self) -> int:
        return int(self.__driver__.operate("len", "len({})", self))

    def __iter__(self) -> Iterator[Any]:
        iterator = self.__driver__.operate("iter", "iter({})", self)
        while True:
            try:
                yield next(iterator)
            except StopIteration:
                return

    def __next__(self) -> Any:
        return self.__driver__.operate("next", "next({})", self)

    def __getitem__(self, key: Any) -> Any:
        return self.__driver__.operate("getitem", "{}[{}]", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.__driver__.operate("setitem", "{}[{}] = {}", self, key, value)

    def __delitem__(self, key: Any) -> None:
        self.__driver__.operate("delitem", "del {}[{}]", self, key)

    def __delattr__(self, name: str) -> None:
        self.__driver__.operate("delattr", f"del {{0}}.{name}", self, name)

    def __reversed__(self) -> Any:
        return self.__driver__.operate("reversed", "reversed({})", self)

    def __round__(self, *digits: int) -> Any:
        _insist_on_known_class(self)
        form = "round({}, {})" if digits else "round({})"
        return self.__driver__.operate("round", form, self, *digits)

    def __copy__(self) -> Any:
        return self.__driver__.operate("copy", "copy({})", self)

    def __deepcopy__(self, _: object) -> Any:
        return self.__driver__.operate("deepcopy", "deepcopy({})", self)

    def __enter__(self) -> Any:
        return self.__driver__.operate("enter", "{}.__enter__()", self)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        """Leave a `with` block.

        The program may swallow an error that the test raised, but never a failed assert.
        """
        if self.__generation__ != self.__driver__.generation:
            return False
        is_verdict = isinstance(error, AssertionError) or not isinstance(error, Exception)
        names = [kind.__name__ for kind in type(error).__mro__] if error else []
        form = "{0}.__exit__(…)"
        swallowed = self.__driver__.operate("exit", form, self, names, str(error))
        return swallowed is True and not is_verdict

    def __contains__(self, item: Any) -> bool:
        if not _is_known(self):
            return any(same(item, each) for each in self)
        return self.__driver__.operate("contains", "{1} in {0}", self, item) is True


class Record(tuple[Any, ...]):
    """This is a named tuple, or another class of the student's that is built on a tuple."""

    __remote__: Remote

    def __new__(cls, remote: Remote) -> Record:
        record = super().__new__(cls, remote.__described__.items or ())
        record.__remote__ = remote
        return record

    @property
    def __handle__(self) -> Handle:
        return self.__remote__.__handle__

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__remote__, name)

    def __str__(self) -> str:
        return str(self.__remote__)


def _conversion(operation: str, form: str) -> Callable[[Remote], Any]:
    def apply(self: Remote) -> Any:
        _insist_on_known_class(self)
        return self.__driver__.operate(operation, form, self)

    return apply


def _operator(operation: str, sign: str, reflected: bool = False) -> Callable[[Remote, Any], Any]:
    def apply(self: Remote, other: Any) -> Any:
        _insist_on_known_class(self)
        operands = (other, self) if reflected else (self, other)
        return self.__driver__.operate(operation, f"{{}} {sign} {{}}", *operands)

    return apply


for _name, _sign in (_COMPARISONS | _ARITHMETIC).items():
    setattr(Remote, f"__{_name}__", _operator(_name, _sign))
for _name, _sign in _ARITHMETIC.items():
    setattr(Remote, f"__r{_name}__", _operator(_name, _sign, reflected=True))
    setattr(Remote, f"__i{_name}__", _operator(f"i{_name}", f"{_sign}="))
for _name, _form in {"neg": "-{}", "pos": "+{}", "invert": "~{}"}.items():
    setattr(Remote, f"__{_name}__", _conversion(_name, _form))
for _name in ("abs", "int", "float", "complex"):
    setattr(Remote, f"__{_name}__", _conversion(_name, _name + "({})"))


def _is_known(remote: Remote) -> bool:
    """Say whether an object's class is one that the test named.

    Only a class that the test itself named may answer `==`, `in` or `<` for its objects.

    Otherwise an object returned in place of a number could say yes to everything.
    """
    return remote.__described__.type_name in remote.__driver__.made_classes


def _insist_on_known_class(remote: Remote) -> None:
    if not _is_known(remote):
        name = remote.__handle__.type_name
        message = f"Your code gave a {name} object where a plain value is expected."
        remote.__driver__.fail(Failure("wrong", message))


def _missing(owner: Remote, name: str, present: Sequence[str]) -> MissingName:
    handle = owner.__handle__
    holder = "Your code" if handle.number == MODULE else f"Your {handle.type_name}"
    guess = nearest(name, present)
    remedy = f"It has `{guess}`. Rename that to `{name}`." if guess else "Check the handout."
    error = MissingName()
    error.text = f"{holder} has no `{name}`."
    error.failure = owner.__driver__.in_context(Failure("exception", error.text, remedy=remedy))
    return error


class Member:
    """This is a function, method or class that is known to exist, so that calling it takes one
    trip.
    """

    def __init__(self, owner: Remote, name: str, is_class: bool) -> None:
        vars(self).update(__owner__=owner, __name__=name, __makes__=is_class)

    def __repr__(self) -> str:
        return str(self.__name__)

    def __call__(self, *args: Any, **named: Any) -> Any:
        owner = self.__owner__
        return owner.__driver__.call(owner, self.__name__, args, named, self.__makes__)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__handle__":
            raise AttributeError(name)
        return getattr(self.__fetch__(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__fetch__(), name, value)

    def __instancecheck__(self, value: Any) -> bool:
        driver = self.__owner__.__driver__
        return (
            isinstance(value, Remote | Record)
            and driver.operate("isinstance", "isinstance({}, {})", value, self) is True
        )

    def __fetch__(self) -> Any:
        if self.__makes__:
            self.__owner__.__driver__.made_classes.add(self.__name__)
        return self.__owner__.__driver__.get(self.__owner__, self.__name__).value


def _docstring(self: Remote | Member) -> Any:
    remote = self.__fetch__() if isinstance(self, Member) else self
    return remote.__driver__.get(remote, "__doc__").value


# Left alone, these would give the stand-in's own, and a test for a docstring could never fail.
Remote.__doc__ = Member.__doc__ = property(_docstring)  # type: ignore[assignment]


def exception_class(driver: Caller, lineage: Sequence[str]) -> type[BaseException]:
    """Make a class for the student's, so that `pytest.raises` knows it and its built-in bases."""
    base: type[BaseException] = Exception
    own = []
    for name in lineage:
        known = getattr(builtins, name, None)
        if isinstance(known, type) and issubclass(known, BaseException):
            # Ctrl-C and the like must not be forged, and a group can't be made empty.
            usable = issubclass(known, Exception | SystemExit) and not name.endswith("Group")
            base = known if usable else Exception
            break
        own.append(name if name.isidentifier() else "Error")
    for name in [base.__name__, *reversed(own)]:
        key = f"{base.__qualname__}.{name}"
        if key not in driver.exceptions:
            bases = (base,) if issubclass(base, FromStudent) else (FromStudent, base)
            driver.exceptions[key] = type(name, bases, {"__qualname__": key})
        base = driver.exceptions[key]
    return base


def student_exception(driver: Caller, raised: Raised) -> BaseException:
    kind = exception_class(driver, raised.lineage)
    error: Any = kind.__new__(kind)
    error.args, error.text = (raised.text,), raised.text
    error.failure = driver.in_context(raised.failure)
    assert isinstance(error, BaseException)
    return error
