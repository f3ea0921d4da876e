"""The course's students, indexed by all that they are known by. It decides nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from grader.course.identifiers import (
    FOR_ONE_LAB,
    PLATFORMS_OWN,
    Identifier,
    are_strangers,
    names_agree,
    spellings,
)
from grader.course.store.students import State, Student

# One student may have any number of these, so a difference tells nothing.
_NEVER_CLASH = ("entry", "name", "label", "repository", "account")


class Strength(IntEnum):
    """How well a clue fits. Less is better."""

    EXACT = 0
    CASELESS = 1
    LOOSE = 2  # without a mail domain or leading zeros, or a platform's number in another list
    NAME = 3


@dataclass(frozen=True)
class Fit:
    students: Sequence[Student] = ()
    strength: Strength = Strength.NAME


class Directory:
    def __init__(self, students: Iterable[Student], ids: Mapping[int, str] | None = None) -> None:
        """`ids` are those that the lab shows, by which staff may name a folder of work."""
        self.students: dict[int, Student] = {}
        self._own: dict[Identifier, set[int]] = defaultdict(set)
        self._keys: dict[str, set[tuple[str, int]]] = defaultdict(set)
        self._numbers: dict[str, set[int]] = defaultdict(set)
        self._names: dict[str, set[int]] = defaultdict(set)
        self._shown = {student_id: key for key, student_id in (ids or {}).items()}
        for student in students:
            self.put(student)

    def put(self, student: Student) -> None:
        """Add a student, or what is newly known of one."""
        self.students[student.key] = student
        for each in student.identifiers:
            if each.kind in PLATFORMS_OWN:
                self._own[each].add(student.key)
            elif each.kind != "name":
                self._keys[loose(each.value)].add((each.value, student.key))
            if each.kind == "user":
                self._numbers[loose(each.value)].add(student.key)
        for name in _names_of(student):
            for spelling in spellings(name):
                self._names[spelling].add(student.key)

    def remove(self, student: Student) -> None:
        del self.students[student.key]

    def holders(self, identifier: Identifier) -> list[Student]:
        """List whoever has this very identifier."""
        if identifier.kind in PLATFORMS_OWN:
            return self._found(self._own.get(identifier, ()))
        near = self._found(key for _, key in self._keys.get(loose(identifier.value), ()))
        return [each for each in near if identifier in each.identifiers]

    def by_identifier(self, identifier: Identifier, name: str, states: Collection[State]) -> Fit:
        """Find whom an identifier fits best. A bare number counts only if the name allows it."""
        for strength, keys in self._fits(identifier, name):
            if found := [each for each in self._found(keys) if each.state in states]:
                agreeing = [each for each in found if not are_strangers(name, each.name)]
                return Fit(agreeing or found, strength)
        return Fit()

    def by_identifiers(
        self, identifiers: Sequence[Identifier], name: str, states: Collection[State]
    ) -> Fit:
        """Find everyone whom one of the identifiers fits as well as any does."""
        fits = [self.by_identifier(each, name, states) for each in identifiers]
        best = min((fit.strength for fit in fits if fit.students), default=Strength.NAME)
        keys = (each.key for fit in fits if fit.strength == best for each in fit.students)
        return Fit(self._found(keys), best)

    def by_name(self, name: str, states: Collection[State]) -> list[Student]:
        """Find a whole name, without regard to case, accents or which part comes first."""
        named = self._found(key for each in spellings(name) for key in self._names.get(each, ()))
        return [each for each in named if each.state in states]

    def _fits(self, identifier: Identifier, name: str) -> Iterator[tuple[Strength, Iterable[int]]]:
        text = identifier.text
        near = self._keys.get(loose(text), set())
        if identifier.kind in PLATFORMS_OWN:
            yield Strength.EXACT, self._own.get(identifier, ())
            if identifier.kind in ("user", "participant"):
                yield (
                    Strength.LOOSE,
                    [key for _, key in near if self._may_own(key, identifier, name)],
                )
            return
        if text.isdecimal():
            near = {each for each in near if not are_strangers(name, self._name_of(each[1]))}
        exact = [key for value, key in near if value == text]
        if identifier.kind == "entry" and text in self._shown:
            exact.append(self._shown[text])
        yield Strength.EXACT, exact
        yield Strength.CASELESS, [k for value, k in near if value.casefold() == text.casefold()]
        unlike = [key for value, key in near if "@" not in value or "@" not in text]
        yield Strength.LOOSE, [key for key in unlike if not are_strangers(name, self._name_of(key))]
        numbered = self._numbers.get(loose(text), ())
        yield Strength.LOOSE, [key for key in numbered if names_agree(name, self._name_of(key))]

    def _may_own(self, key: int, number: Identifier, name: str) -> bool:
        """Tell whether a platform's number may be this student's, who has it in another list."""
        student = self.students.get(key)
        if student is None or clashes([number], student):
            return False
        if number.kind == "participant" and not (name and student.name):
            return False  # these start at 1, as many lists do
        return names_agree(name, student.name)

    def _name_of(self, key: int) -> str:
        return self.students[key].name if key in self.students else ""

    def _found(self, keys: Iterable[int]) -> list[Student]:
        return [self.students[key] for key in sorted(set(keys)) if key in self.students]


def loose(key: str) -> str:
    """Take off a mail domain, and the leading zeros that a spreadsheet drops."""
    key = key.partition("@")[0].casefold()
    return key.lstrip("0") if key.isdecimal() else key


def clashes(identifiers: Iterable[Identifier], student: Student) -> set[str]:
    """Give the kinds of identifier that the student has too, and only with other values."""
    kinds = set()
    for each in identifiers:
        if each.kind in _NEVER_CLASH:
            continue
        own = [known for known in student.identifiers if _series(known) == _series(each)]
        if own and not any(loose(known.value) == loose(each.value) for known in own):
            kinds.add(each.kind)
    return kinds


def _series(identifier: Identifier) -> tuple[str, str, str]:
    lab_id = identifier.value.partition("/")[0] if identifier.kind in FOR_ONE_LAB else ""
    return identifier.kind, identifier.platform, lab_id


def _names_of(student: Student) -> list[str]:
    """A folder that is all we know of a student may bear their name."""
    kinds = ("name",) if student.name else ("name", "entry")
    return [student.name, *(each.value for each in student.identifiers if each.kind in kinds)]
