"""This module finds the student or team whom staff name. A near miss is suggested, never taken."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from grader.core.errors import UsageError
from grader.core.text import fold, nearest, plural
from grader.course.store import Gradebook
from grader.course.store.students import Entry, Student
from grader.course.values.identifiers import FOR_ONE_LAB
from grader.course.values.notices import LONGEST_QUOTED, quoted, some_of

_MOST_SUGGESTIONS = 20  # each costs a pass over the class


class ClassList:
    """This finds students by id; failing that, by any other identifier; failing that, by name."""

    def __init__(
        self, students: Iterable[Student], entries: Sequence[Entry] = (), lab_id: str = ""
    ) -> None:
        """Index the students.

        With a lab's `entries`, its ids come first, and its teams can be named.
        """
        in_lab = {each.student: each for each in entries}
        self._labels: dict[int, str] = {}
        self._spellings: dict[str, int] = {}
        self._exact: dict[str, int] = {}
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_key: dict[str, list[int]] = defaultdict(list)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_team: dict[str, list[int]] = defaultdict(list)
        self._suggestions_left = _MOST_SUGGESTIONS
        for student in students:
            self._add(student, in_lab.get(student.key), lab_id)

    def _add(self, student: Student, entry: Entry | None, lab_id: str) -> None:
        key, shown = student.key, entry or student
        self._labels[key] = f"`{shown.id}` ({shown.name})" if shown.name else f"`{shown.id}`"
        self._spellings |= dict.fromkeys(filter(None, (shown.id, shown.name)), key)
        self._exact[shown.id] = key
        self._by_id[caseless(shown.id)].append(key)
        if entry and entry.team:
            self._by_team[caseless(entry.team.name)].append(key)
        known = [student.id]
        for each in student.identifiers:
            if each.kind not in FOR_ONE_LAB or each.value.startswith(f"{lab_id}/"):
                known.append(each.text)
        for text in set(map(caseless, known)):
            self._by_key[text].append(key)
        for name in {_name_key(each) for each in (shown.name, student.name, shown.id)} - {""}:
            self._by_name[name].append(key)

    def fitting(self, given: str) -> list[int]:
        if given in self._exact:
            return [self._exact[given]]
        text = caseless(given)
        return (
            self._by_id.get(text)
            or self._by_id.get(text.removeprefix("'"))  # as grades.csv guards a formula
            or self._by_key.get(text)
            or self._by_name.get(_name_key(given), [])
        )

    def find(self, given: str, *, teams: bool = False) -> int:
        """Give a student's key. With `teams`, a team's name or repository stands for a member."""
        found = self.fitting(given)
        if teams and not found:
            found = self._by_team.get(caseless(given), [])[:1]
        elif teams and found == self._by_key.get(caseless(given)) and found[1:]:
            found = found[:1] if found in self._by_team.values() else found
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(
                f"{quoted(given)} fits {plural(len(found), 'student')}: "
                f"{some_of([self._labels[each] for each in found])}. Give the id."
            )
        raise UsageError(f"There is no student {quoted(given)}. {self._suggest(given)}")

    def _suggest(self, given: str) -> str:
        guess = None
        if self._suggestions_left:
            self._suggestions_left -= 1
            part = fold(given)
            holding = (each for each in self._spellings if part and part in fold(each))
            guess = nearest(given[:LONGEST_QUOTED], self._spellings) or next(holding, None)
        if guess is None:
            return "The ids are in the first column of grades.csv."
        return f"Did you mean {self._labels[self._spellings[guess]]}?"


def class_list(book: Gradebook, lab_id: str, entries: Sequence[Entry]) -> ClassList:
    enrolled = {each.student for each in entries}
    students = [each for each in book.students.all() if each.key in enrolled]
    return ClassList(students, entries, lab_id)


def find_student(book: Gradebook, lab_id: str, given: str, *, teams: bool = False) -> int:
    """Find a student in a lab, or else one of the course's whom the lab does not list."""
    if (key := book.enrolments.key_of(lab_id, given)) is not None:
        return key
    try:
        return class_list(book, lab_id, book.enrolments.entries(lab_id)).find(given, teams=teams)
    except UsageError:
        elsewhere = ClassList(each for each in book.students.all() if each.state == "listed")
        if len(found := elsewhere.fitting(given)) == 1:
            return found[0]
        raise


@dataclass(frozen=True)
class Stranger:
    """This is a record that waits for staff to say who it is."""

    student: Student
    ids: Mapping[str, str]  # in each lab that has it
    likely: Sequence[Student]

    @property
    def known_as(self) -> str:
        texts = [each.text for each in self.student.identifiers if each.kind != "label"]
        others = [each for each in (self.student.name, *texts) if each and each != self.student.id]
        return ", ".join(dict.fromkeys(others)) or "no other name"


def strangers(book: Gradebook) -> list[Stranger]:
    """List the records that wait, each with the students whom it fits or is spelt like."""
    with book.transaction(write=False):
        students = {each.key: each for each in book.students.all()}
        merged, gone = book.students.merged(), book.enrolments.left_the_course()
        ids = {lab_id: book.enrolments.ids(lab_id) for lab_id in book.labs.ids()}
    known = [each for each in students.values() if each.state in ("listed", "seen")]
    spellings = {text: each for each in known for text in (each.id, each.name) if text}
    found: list[Stranger] = []
    for key, student in students.items():
        if student.state != "waiting" or key in gone:
            continue
        likely = [students[merged.get(each, each)] for each in student.candidates]
        if not likely and len(found) < _MOST_SUGGESTIONS:
            guess = nearest(student.name or student.id, spellings, cutoff=0.75)
            likely = [spellings[guess]] if guess else []
        own = {lab_id: each[key] for lab_id, each in ids.items() if key in each}
        found.append(Stranger(student, own, likely))
    return found


def find_record(book: Gradebook, given: str, *, waiting_first: bool = False) -> int:
    """Find a student of the course by any of their ids, or else a member of a team of that name."""
    students = book.students.all()
    pools = [[each for each in students if each.state in ("listed", "seen")]]
    if waiting_first:
        pools.insert(0, [each for each in students if each.state in ("waiting", "ignored")])
    for pool in pools:
        if (course := ClassList(pool)).fitting(given):
            return course.find(given)
        keys = {each.key for each in pool}
        in_labs = {book.enrolments.key_of(lab_id, given) for lab_id in book.labs.ids()}
        if len(found := keys & in_labs) == 1:
            return found.pop()
    teams = (team for lab_id in book.labs.ids() for team in book.enrolments.teams(lab_id))
    members = {
        tuple(book.enrolments.members(e.key)) for e in teams if caseless(e.name) == caseless(given)
    }
    if len(members) == 1 and not waiting_first and (team := members.pop()):
        return team[0]
    return ClassList(pools[-1]).find(given)


def find_settled(book: Gradebook, given: str) -> int:
    """Find a record that has been matched to a student, or ignored."""
    ignored = [each for each in book.students.all() if each.state == "ignored"]
    settled = ClassList([*ignored, *(stranger for stranger, _ in book.students.matches())])
    if not settled.fitting(given):
        raise UsageError(f"Nothing called {quoted(given)} has been matched or ignored.")
    return settled.find(given)


def caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().casefold()


def _name_key(name: str) -> str:
    """Give the same for `Quill, Ada` and `ada_quill`, with or without accents."""
    last, _, first = unicodedata.normalize("NFKD", name).casefold().partition(",")
    letters = "".join(each for each in f"{first} {last}" if not unicodedata.combining(each))
    return " ".join(letters.replace("_", " ").split())
