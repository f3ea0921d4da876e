"""Stand-ins for the student's objects, functions and exceptions."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Protocol

from grader.core.model import Failure
from grader.core.text import nearest
from grader.engine.values import same
from grader.languages.base import MODULE, Handle, Raised, Reply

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
    """What a stand-in needs of the driver that made it."""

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
    """Marks an exception as the student's doing, not the test's."""

    failure: Failure
    text: str

    def __str__(self) -> str:
        return self.text


class MissingName(FromStudent, AttributeError):
    pass


class Remote:
    """An object in the student's process. It never equals a plain value, whatever it claims."""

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
        """What a report calls it."""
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
        """The program may swallow an error that the test raised, but never a failed assert."""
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
    """A named tuple, or another class of the student's that is built on a tuple."""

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
    """Only a class that the test itself named may answer `==`, `in` or `<` for its objects.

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
    """A function, method or class that is known to exist, so that calling it takes one trip."""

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
    """A class here for the student's, so that `pytest.raises` knows it and its built-in bases."""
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
