"""This module decides who is who, once, as class lists and work come in. Nothing is guessed.

A row or a piece of work is matched by an identifier, then by a team's name, then by the whole name.
Whatever could be several students, or is none that a list has, gets a record that waits for staff.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from grader.course.intake.entries import unused_name
from grader.course.intake.roster import Listing, Roster
from grader.course.store import Gradebook
from grader.course.store.students import State, Student
from grader.course.students import merging
from grader.course.values.identifiers import (
    FOR_ONE_LAB,
    PLATFORMS_OWN,
    Identifier,
    are_strangers,
    names_agree,
    spellings,
    squashed,
    words,
)
from grader.course.values.notices import Notice

# One student may have any number of these, so a difference tells nothing.
_NEVER_CLASH = ("entry", "name", "label", "repository", "account")
LISTED: tuple[State, ...] = ("listed",)
UNLISTED: tuple[State, ...] = ("seen", "waiting", "ignored")
KNOWN: tuple[State, ...] = ("listed", "seen")
MOST_CANDIDATES = 20  # past this, one who waits could be anybody
_NOBODY = "This work matches nobody on the roster."
_RIVALLED = "Other work in the download matches the same student."


class Strength(IntEnum):
    """This says how well a clue fits. Less is better."""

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
        """Start on a lab.

        `ids` are those that the lab shows, by which staff may name a folder of work.
        """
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
    """List a student's names. A folder that is all we know of a student may bear their name."""
    kinds = ("name",) if student.name else ("name", "entry")
    return [student.name, *(each.value for each in student.identifiers if each.kind in kinds)]


@dataclass(frozen=True)
class Sender:
    """This is what a download says of whose one piece of work is."""

    platform: str
    id: str
    name: str
    label: str  # what the work is called there
    identifiers: tuple[Identifier, ...]
    repository: str = ""

    def has(self, *kinds: str) -> bool:
        return any(each.kind in kinds for each in self.identifiers)

    @property
    def is_numbered(self) -> bool:
        """Tell whether its id is a bare counter. A team's work may come under any of those."""
        return self.has("user", "participant", "alias")


@dataclass(frozen=True)
class Placement:
    """This says whose a piece of work turned out to be.

    Work of a record that staff ignore is nobody's.
    """

    students: tuple[int, ...]
    team: str = ""  # if it came under a team's name, and so from no one member
    doubt: str = ""


def pair_rows(
    directory: Directory,
    roster: Roster,
    lab_id: str,
    states: Collection[State],
    renumbered: Collection[int] = (),
) -> dict[str, Student]:
    """Find the student of each row that has exactly one, by the row's id.

    The list may have given a new id to the students in `renumbered`.
    """
    clues = _clues(roster, lab_id)
    claims: dict[int, list[tuple[tuple[int, int], str]]] = defaultdict(list)
    for row in roster:
        fits = [directory.by_identifier(each, row.name, states) for each in clues[row.id]]
        ranks = [(fit.strength, at) for at, fit in enumerate(fits) if len(fit.students) == 1]
        if ranks:
            claims[fits[min(ranks)[1]].students[0].key].append((min(ranks), row.id))
    paired = {}
    for key, rivals in claims.items():
        rivals.sort()
        if len(rivals) == 1 or rivals[0][0] < rivals[1][0]:
            paired[rivals[0][1]] = directory.students[key]
    taken = {student.key for student in paired.values()}
    by_name: dict[int, list[Listing]] = defaultdict(list)
    for row in roster:
        named = [] if row.id in paired else directory.by_name(row.name, states)
        free = [each for each in named if each.key not in taken]
        possible = [each for each in free if "user" not in clashes(clues[row.id], each)]
        if len(possible) == 1:
            by_name[possible[0].key].append(row)
    for key, rows in by_name.items():
        student = directory.students[key]
        allowed = {"id"} if key in renumbered else set()
        if len(rows) == 1 and clashes(clues[rows[0].id], student) <= allowed:
            paired[rows[0].id] = student
    return paired


class Matcher:
    """This matches one lab's class list and work to students, and stores what it learns."""

    def __init__(self, book: Gradebook, lab_id: str) -> None:
        self._book, self._lab_id = book, lab_id
        students = book.students.all()
        self._directory = Directory(students, book.enrolments.ids(lab_id))
        self._ids = {student.id.casefold() for student in students}
        self.notices: list[Notice] = []
        self.joined: list[tuple[Student, Student]] = []  # records that were merged, and into whom
        self.changed: set[int] = set()  # those whose grades may move in any lab

    def student(self, key: int) -> Student:
        return self._directory.students[key]

    def look_up(self, roster: Roster) -> dict[int, Listing]:
        """Give each student's row in a list that was taken in before."""
        paired = pair_rows(self._directory, roster, self._lab_id, ("listed", "waiting"))
        return {paired[row.id].key: row for row in roster if row.id in paired}

    def take_roster(self, roster: Roster, renumbered: Collection[int] = ()) -> dict[int, Listing]:
        """Give every row a student, and give each student's row."""
        clues = _clues(roster, self._lab_id)
        paired = pair_rows(self._directory, roster, self._lab_id, LISTED, renumbered)
        claimed = {student.key for student in paired.values()}
        unclaimed = _Unclaimed(self._book, self._directory, claimed, len(roster))
        rows: dict[int, Listing] = {}
        for row in roster:
            student = paired.get(row.id)
            others = self._other_records(row, clues[row.id], student, claimed)
            if student is None:
                first = others.pop(0) if others else None
                student = self._newcomer(row, clues[row.id], first, unclaimed)
            else:
                student = self._save(self._as_listed(student, row, clues[row.id]))
            for other in others:
                student = self._join(other, student)
            claimed.add(student.key)
            rows[student.key] = row
        self._join_by_name(rows, known_before={each.key for each in paired.values()})
        return rows

    def place(
        self, senders: Sequence[Sender], rows: Mapping[int, Listing], *, starts_afresh: bool = False
    ) -> list[Placement]:
        """Say whose each piece of work is. `rows` are those of the class list in use, if any."""
        teams = _TeamNames(self._book, self._lab_id, rows)
        found = [self._find(sender, teams, bool(rows)) for sender in senders]
        doubts = self._part_rivals(senders, found)
        has_list = any(each.state == "listed" for each in self._directory.students.values())
        matched = sum(isinstance(each, Placement) or len(each.students) == 1 for each in found)
        # Where hardly anyone matches, and no list came with the lab, the work is not in doubt.
        expects_match = bool(rows) or (has_list and matched * 2 > len(found) and not starts_afresh)
        if rows and senders and not matched and not all(map(_is_anonymous, senders)):
            self.notices.append(
                Notice(
                    "No work matches anyone on the roster. Is it the list for this course and "
                    "assignment, and does it have the students' names?"
                )
            )
        placements = []
        strangers: set[int] = set()
        known: list[tuple[Sender, Placement]] = []
        for at, (sender, fit) in enumerate(zip(senders, found, strict=True)):
            if isinstance(fit, Placement):
                placement = fit
                known.append((sender, placement))
            elif len(fit.students) == 1 and doubts.get(at) != "waits":
                placement = Placement((fit.students[0].key,), doubt=doubts.get(at, ""))
                known.append((sender, placement))
            else:
                stranger = self._stranger(sender, fit.students, strangers, has_list, expects_match)
                strangers.add(stranger.key)
                placement = Placement(() if stranger.state == "ignored" else (stranger.key,))
            placements.append(placement)
        # Whoever has a piece of their own in this source is not joined to another who has.
        senders_here = strangers | {key for _, each in known for key in each.students}
        for sender, placement in known:
            self._learn_from(sender, placement, senders_here)
        return placements

    def join(self, stranger: int, student: int) -> None:
        self._join(self.student(stranger), self.student(student))

    def _find(self, sender: Sender, teams: _TeamNames, has_roster: bool) -> Fit | Placement:
        for settled in self._directory.holders(self._label(sender)):
            if settled.state == "listed":
                return Fit([settled], Strength.EXACT)
            if settled.state == "ignored":
                return Fit()
        if shared := teams.of_repository(sender.repository):
            return shared
        states = LISTED if has_roster else KNOWN
        identifiers = self._identifiers(sender)
        keyed = self._directory.by_identifiers(identifiers, sender.name, states)
        if own := teams.owner_of_repository(sender.repository):
            keyed = Fit([self.student(own)], Strength.EXACT)
        labels = [sender.name] if sender.name else [each.text for each in sender.identifiers]
        team = teams.named(labels)
        if sender.is_numbered and teams:
            is_own = any(squashed(sender.name) in spellings(e.name) for e in keyed.students)
            if team and not is_own:
                return team  # the number is the team's, or one member's
            if sender.has("participant"):  # a team's number may equal a participant's
                name = teams.without_team(sender.name)
                agreeing = [each for each in keyed.students if names_agree(name, each.name)]
                keyed = replace(keyed, students=agreeing)
        if keyed.students:
            return keyed
        if team:
            return team
        for label in [*labels, teams.without_team(sender.name)]:
            named = self._directory.by_name(label, states)
            # Someone with another number on this very platform is a namesake.
            others = [e for e in named if clashes(identifiers, e) & {"user", "participant"}]
            if possible := [each for each in named if each not in others]:
                return Fit(possible)
        return Fit()

    def _part_rivals(
        self, senders: Sequence[Sender], found: Sequence[Fit | Placement]
    ) -> dict[int, str]:
        """Tell apart the pieces that match one student.

        Those that fit worse wait, and the rest are in doubt.
        """
        by_student: dict[int, list[tuple[Strength, int]]] = defaultdict(list)
        for at, fit in enumerate(found):
            if isinstance(fit, Fit) and len(fit.students) == 1:
                by_student[fit.students[0].key].append((fit.strength, at))
        doubts = {}
        for key, rivals in by_student.items():
            if len(rivals) == 1:
                continue
            best = min(rivals)[0]
            for strength, at in rivals:
                doubts[at] = _RIVALLED if strength == best != Strength.NAME else "waits"
            labels = ", ".join(f"`{senders[at].label}`" for _, at in rivals)
            whom = self.student(key).label
            cause = f"{len(rivals)} pieces of work match {whom}: {labels}. All of them are kept."
            self.notices.append(Notice(cause))
        return doubts

    def _stranger(
        self,
        sender: Sender,
        candidates: Sequence[Student],
        placed: set[int],
        has_list: bool,
        expects_match: bool,
    ) -> Student:
        """Give the record for work that is no known student's, which may be there from before."""
        label, identifiers = self._label(sender), self._identifiers(sender)
        lasting = [e for e in identifiers if sender.platform != "git" or e.kind != "entry"]
        earlier = (each for known in [label, *lasting] for each in self._directory.holders(known))
        unlisted = (e for e in earlier if e.state in UNLISTED and e.key not in placed)
        student = next((e for e in unlisted if e not in candidates), None)
        if student and student.state == "ignored":
            cause = f"`{sender.label}` was left out, since staff have said that it is no student's."
            self.notices.append(Notice(cause))
            return student
        student = student or Student(0, sender.id, sender.name, "seen")
        free = [each for each in lasting if not self._directory.holders(each)]
        student = _knowing(replace(student, name=student.name or sender.name), free)
        if not (candidates or has_list):
            return self._save(_knowing(student, [] if lasting else [label]))
        doubt = ""
        if len(candidates) > 1:
            doubt = f"This work matches {len(candidates)} people on the roster."
        elif candidates:
            doubt = _RIVALLED
        elif expects_match and not _is_anonymous(sender):
            doubt = _NOBODY
        keys = tuple(each.key for each in candidates) or student.candidates
        waiting = replace(student, state="waiting", doubt=doubt or student.doubt, candidates=keys)
        return self._save(_knowing(waiting, [label]))

    def _learn_from(self, sender: Sender, placement: Placement, apart: set[int]) -> None:
        """Keep what matched work tells of its author, and end any wait for it."""
        if sender.repository:
            repository = Identifier("repository", "git", sender.repository).in_lab(self._lab_id)
            for key in placement.students:
                self._save(_knowing(self.student(key), [repository]))
        student = self.student(placement.students[0])
        identifiers = [] if placement.team else self._identifiers(sender)
        for known in [self._label(sender), *identifiers]:
            for earlier in self._directory.holders(known):
                is_doubted = placement.doubt and earlier.state == "waiting"
                if earlier.state in ("seen", "waiting") and not (
                    is_doubted or earlier.key in apart
                ):
                    student = self._join(earlier, student, is_team=bool(placement.team))
        if placement.team:
            return
        if not names_agree(sender.name, student.name):
            if sender.is_numbered:
                cause = (
                    f"`{sender.label}` has the id of {student.label} under another name. "
                    "If it is a team's, name the members in a `team` column of the roster."
                )
                self.notices.append(Notice(cause))
            return
        new = [e for e in identifiers if e.kind != "entry" and not self._directory.holders(e)]
        is_better = not student.name or (student.state == "seen" and " " in sender.name)
        name = sender.name if is_better else student.name
        self._save(_knowing(replace(student, name=name), new))

    def _other_records(
        self, row: Listing, clues: Sequence[Identifier], student: Student | None, claimed: set[int]
    ) -> list[Student]:
        """Find the further records that this row shows to be one student's."""
        found: dict[int, Student] = {}
        for identifier in clues:
            fit = self._directory.by_identifier(identifier, row.name, UNLISTED)
            if len(fit.students) == 1 and not clashes(clues, fit.students[0]) & {"user"}:
                found[fit.students[0].key] = fit.students[0]
            fit = self._directory.by_identifier(identifier, row.name, LISTED)
            if student and len(fit.students) == 1 and fit.strength <= Strength.CASELESS:
                other = fit.students[0]
                if not clashes(student.identifiers, other) and names_agree(
                    other.name, student.name
                ):
                    found[other.key] = other
        return [each for key, each in sorted(found.items()) if key not in claimed]

    def _newcomer(
        self,
        row: Listing,
        clues: Sequence[Identifier],
        earlier: Student | None,
        unclaimed: _Unclaimed,
    ) -> Student:
        """Make a record for a row that is no listed student's, unless it might be one's."""
        student = self._as_listed(earlier or Student(0, "", "", "seen"), row, clues)
        alike = unclaimed.alike(row, clues)
        candidates = alike or unclaimed.related(row, clues)
        if not candidates:
            return self._save(student)
        doubt = "It is not certain which of the course's students this is." if alike else ""
        keys = tuple(sorted(candidates)) if len(candidates) <= MOST_CANDIDATES else ()
        return self._save(replace(student, state="waiting", doubt=doubt, candidates=keys))

    def _as_listed(self, student: Student, row: Listing, clues: Sequence[Identifier]) -> Student:
        """Add what a row says. The first list names a student, and staff's own may rename them."""
        is_own_list = not row.platform and "id" in row.keys
        student_id, name = student.id, student.name or row.name
        if student.state != "listed" or is_own_list:
            lasting = row.keys.get("username") or row.keys.get("email") or row.id
            student_id = lasting if "participant" in row.keys else row.id
            name = row.name or name
        if student.state == "listed" and not spellings(name) & spellings(student.name):
            self._book.enrolments.forget_name(student.key, student.name)
        identifiers = list(clues)
        if not identifiers:  # a list of names alone
            identifiers.append(Identifier("name", "", row.name))
        listed = replace(student, id=student_id, name=name, state="listed", doubt="", candidates=())
        return _knowing(listed, identifiers)

    def _join_by_name(self, rows: Mapping[int, Listing], known_before: set[int]) -> None:
        """Give unlisted records to the rows that bear their names, where only one does each."""
        wanted: dict[int, list[Student]] = defaultdict(list)
        for record in list(self._directory.students.values()):
            if record.key in rows or record.state not in ("seen", "waiting"):
                continue
            entries = (each.value for each in record.identifiers if each.kind == "entry")
            named = self._directory.by_name(record.name or next(entries, ""), LISTED)
            possible = [each for each in named if not clashes(record.identifiers, each)]
            if not any(each.key in rows for each in possible):
                continue
            if len(possible) > 1:
                self._make_wait(record, possible)
            elif possible[0].key not in known_before or possible[0].key not in record.candidates:
                wanted[possible[0].key].append(record)
        for key, records in wanted.items():
            if len(records) == 1 and not self._both_have_work(records[0].key, key):
                self._join(records[0], self.student(key))
            else:
                for record in records:
                    self._make_wait(record, [self.student(key)])

    def _both_have_work(self, one: int, other: int) -> bool:
        for lab_id in self._book.enrolments.labs_of(one):
            entries = self._book.enrolments.entries(lab_id, [one, other])
            if len({each.chosen.work for each in entries if each.chosen}) > 1:
                return True
        return False

    def _make_wait(self, record: Student, candidates: Sequence[Student]) -> None:
        doubt = _RIVALLED
        if len(candidates) > 1:
            doubt = f"This work matches {len(candidates)} people on the roster."
        keys = tuple(each.key for each in candidates)
        self._save(replace(record, state="waiting", doubt=doubt, candidates=keys))

    def _join(self, stranger: Student, student: Student, *, is_team: bool = False) -> Student:
        merging.merge(self._book, stranger, student, learn_name=not is_team)
        self._directory.remove(stranger)
        self._ids.discard(stranger.id.casefold())
        joined = self._book.students.get(student.key)
        self._directory.put(joined)
        self.joined.append((stranger, joined))
        self.changed |= {stranger.key, student.key}
        return joined

    def _save(self, student: Student) -> Student:
        before = self._directory.students.get(student.key)
        if student == before:
            return student
        if before is None or before.id != student.id:
            self._ids.discard(before.id.casefold() if before else "")
            student = replace(student, id=self._free_id(student))
            self._ids.add(student.id.casefold())
        if before is None:
            student = replace(student, key=self._book.students.add(student))
        else:
            self._book.students.update(student.key, student)
            if before.doubt != student.doubt:
                self.changed.add(student.key)
        self._directory.put(student)
        return student

    def _free_id(self, student: Student) -> str:
        """Find an id that is free.

        A listed student takes their id from a record that is not listed.
        """
        wanted = student.id.casefold()
        if wanted in self._ids and student.state == "listed":
            for other in list(self._directory.students.values()):
                is_in_the_way = other.id.casefold() == wanted and other.key != student.key
                if is_in_the_way and other.state != "listed":
                    self._save(replace(other, id=unused_name(other.id, self._ids)))
        return unused_name(student.id, self._ids)

    def _identifiers(self, sender: Sender) -> list[Identifier]:
        return [each.in_lab(self._lab_id) for each in sender.identifiers]

    def _label(self, sender: Sender) -> Identifier:
        label = Identifier("label", sender.platform, f"{sender.id} {sender.name}".strip())
        return label.in_lab(self._lab_id)


class _Unclaimed:
    """This finds the listed students who have no row in a list, whom a new row might be."""

    def __init__(self, book: Gradebook, directory: Directory, claimed: set[int], rows: int) -> None:
        self._directory = directory
        listed = {key for key, each in directory.students.items() if each.state == "listed"}
        self._keys = listed - claimed
        self._is_same_class = len(claimed) * 2 >= rows
        self._present = sorted(self._keys - book.enrolments.left_the_course())
        self._by_word: dict[str, list[int]] = defaultdict(list)
        for key in self._present:
            for word in words(directory.students[key].name) or [""]:
                self._by_word[word].append(key)

    def alike(self, row: Listing, clues: Sequence[Identifier]) -> set[int]:
        """Find those with the row's whole name, or with one of its very identifiers."""
        found = self._directory.by_name(row.name, LISTED)
        found += (each for clue in clues for each in self._directory.holders(clue))
        return {e.key for e in found if e.key in self._keys and "user" not in clashes(clues, e)}

    def related(self, row: Listing, clues: Sequence[Identifier]) -> set[int]:
        """Find those whom nothing tells from this row: `Bob Lee` may be `Lee, Robert`."""
        keys = list(self._by_word[""]) if row.name else list(self._present)
        if self._is_same_class:
            keys += (key for word in words(row.name) for key in self._by_word[word])
        found: set[int] = set()
        for key in keys[: 10 * MOST_CANDIDATES]:
            student = self._directory.students.get(key)
            if student and not clashes(clues, student):
                found.add(key)
        return found


class _TeamNames:
    """This knows the names that shared work may bear: a lab's teams, and a list's groups."""

    def __init__(self, book: Gradebook, lab_id: str, rows: Mapping[int, Listing]) -> None:
        self._named: dict[str, Placement] = {}
        self._repositories: dict[str, list[tuple[int, Listing]]] = defaultdict(list)
        for key, row in rows.items():
            if row.group:
                known = self._named.get(squashed(row.group), Placement((), row.group))
                self._named[squashed(row.group)] = replace(known, students=(*known.students, key))
            if "repository" in row.keys:
                self._repositories[row.keys["repository"].casefold()].append((key, row))
        for team in book.enrolments.teams(lab_id):
            members = tuple(book.enrolments.members(team.key))
            is_listed = any(rows[key].team for key in members if key in rows)
            if members and (is_listed or squashed(team.name) not in self._named):
                self._named[squashed(team.name)] = Placement(members, team.name)

    def __bool__(self) -> bool:
        return bool(self._named)

    def named(self, labels: Iterable[str]) -> Placement | None:
        for label in labels:
            for name in (label, label.partition(" - ")[0]):
                if squashed(name) in self._named:
                    return self._named[squashed(name)]
        return None

    def without_team(self, name: str) -> str:
        """Take a team's name off a member's.

        Older Moodle gives each member a copy of the work, under `Team Kiwi-Ada Quill`.
        """
        for at, letter in enumerate(name):
            if letter == "-" and squashed(name[:at]) in self._named:
                return name[at + 1 :]
        return name

    def of_repository(self, repository: str) -> Placement | None:
        members = self._repositories.get(repository.casefold(), [])
        if len(members) < 2:
            return None
        return Placement(tuple(key for key, _ in members), members[0][1].group or repository)

    def owner_of_repository(self, repository: str) -> int | None:
        members = self._repositories.get(repository.casefold(), [])
        return members[0][0] if members else None


def _clues(roster: Roster, lab_id: str) -> dict[str, list[Identifier]]:
    """Give each row's identifiers, less placeholders such as `n/a` that several rows have."""
    uses = Counter(_caseless(each) for row in roster for each in row.identifiers)
    return {
        row.id: [each.in_lab(lab_id) for each in row.identifiers if uses[_caseless(each)] == 1]
        for row in roster
    }


def _caseless(identifier: Identifier) -> tuple[str, str]:
    return identifier.kind, identifier.value.casefold()


def _knowing(student: Student, identifiers: Iterable[Identifier]) -> Student:
    return replace(student, identifiers=tuple(dict.fromkeys([*student.identifiers, *identifiers])))


def _is_anonymous(sender: Sender) -> bool:
    kinds = {each.kind for each in sender.identifiers}
    return kinds == {"alias"} or (kinds == {"participant"} and not sender.name)


def known_columns(sender: Sender, row: Listing) -> Iterator[str]:
    """Name the columns in which a student's row has an id that the download gave them."""
    given = {loose(each.text) for each in sender.identifiers}
    return (column for column, value in row.keys.items() if loose(value) in given)


def give_ids(
    book: Gradebook, lab_id: str, wanted: Mapping[int, str], rows: Mapping[int, Listing]
) -> None:
    """Enrol students under these ids, numbered where a disk that ignores case would confuse two."""
    present = book.enrolments.ids(lab_id)
    given = {each.casefold() for key, each in present.items() if key not in wanted}
    taken = given | {each.casefold() for each in wanted.values()}
    for key, student_id in wanted.items():
        if student_id.casefold() in given:
            student_id = unused_name(student_id, taken)
        given.add(student_id.casefold())
        taken.add(student_id.casefold())
        book.enrolments.enrol(lab_id, key, student_id, rows[key].name if key in rows else "")
