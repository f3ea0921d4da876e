"""This module takes a source's work into a lab, without losing anyone or anything that is there."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from grader.core.model import Statement, Submission
from grader.core.text import plural
from grader.course.changes.plans import Change, Ledger
from grader.course.changes.regrades import Regrade
from grader.course.changes.rosters import StoredSheet, report_matching, roster_of, state_teams
from grader.course.intake.platforms import platform_named
from grader.course.intake.roster import Listing, Roster
from grader.course.store import Gradebook
from grader.course.store.database import storable
from grader.course.store.students import Entry
from grader.course.store.work import PORTAL, HandIn, Owner
from grader.course.students import teams
from grader.course.students.matching import Matcher, Placement, Sender, give_ids, known_columns
from grader.course.values.notices import Notice, Remedy, some_of
from grader.kit.lab import Lab

_PLAIN = "folder"
_DIFFERENT_WORK = "Teammates handed in different work, and one of theirs was graded here."


@dataclass(frozen=True)
class Piece:
    """This is one piece of work in a source. Its files are in the gradebook."""

    sender: Sender
    work: str
    told: Submission  # its notes, problem and time, and any team that the platform names
    address: str = ""
    is_commit: bool = False  # it was chosen by today's deadline, so it may be an earlier one


@dataclass(frozen=True)
class Delivery:
    """This is a source as it was read, with the class list that goes with it."""

    lab_id: str
    origin: str
    platform: str
    pieces: Sequence[Piece]
    sheet: StoredSheet | None = None
    is_sheet_new: bool = False  # it came with the source, and is not one from before
    whole_class: bool = False
    notices: Sequence[Notice] = ()


@dataclass(frozen=True)
class Upload(Change):
    """This takes in a source's work, along with the runs of it and of the rest of the class."""

    delivery: Delivery
    regrade: Regrade

    def apply(self, ledger: Ledger) -> None:
        ledger.book.labs.set_version(self.regrade.lab_id, self.regrade.version)
        _Intake(ledger, self.delivery).take()
        self.regrade.apply(ledger)


@dataclass
class Matched:
    """This says whose the pieces of a delivery are."""

    matcher: Matcher
    roster: Roster | None
    rows: Mapping[int, Listing]
    placements: Sequence[Placement] = ()


def match_delivery(ledger: Ledger, delivery: Delivery) -> Matched:
    """Take in the class list if it is new, and then match each piece."""
    book, lab_id = ledger.book, delivery.lab_id
    matched = Matched(Matcher(book, lab_id), None, {})
    if delivery.sheet:
        matched.roster = roster = roster_of(delivery.sheet.read(book)).for_lab(lab_id)
        if delivery.is_sheet_new:
            is_mended = delivery.whole_class or _is_only_source(book, delivery)
            renumbered = book.enrolments.ids(lab_id) if is_mended else {}
            matched.rows = matched.matcher.take_roster(roster, renumbered)
            present = book.enrolments.ids(lab_id)
            new = {key: row.id for key, row in matched.rows.items() if key not in present}
            give_ids(book, lab_id, new, matched.rows)
            state_teams(ledger, lab_id, roster, matched.rows)
        else:
            matched.rows = matched.matcher.look_up(roster)
    senders = [piece.sender for piece in delivery.pieces]
    place = matched.matcher.place
    matched.placements = place(senders, matched.rows, starts_afresh=delivery.whole_class)
    return matched


def listed_time(
    roster: Roster | None, rows: Sequence[Listing], notices: list[Notice]
) -> Submission:
    """Give the one time that a class list has for a hand-in. The sender's row, if any, is first."""
    told = Submission("")
    if roster is None or not rows:
        return told
    row = next((each for each in rows if each.submitted_at or each.unclear_time), rows[0])
    if row.submitted_at is not None:
        if {each.submitted_at for each in rows} - {row.submitted_at, None}:
            cause = (
                f"{roster.table.name} gives several times for one hand-in, of "
                f"{some_of([each.id for each in rows])}. That of {row.id} counts for all."
            )
            notices.append(Notice(cause))
        return replace(told, submitted_at=row.submitted_at)
    if row.lacks_submission:
        cause = (
            f"{roster.table.name} shows no submission by {row.name or row.id}, so lateness is "
            "unknown. If it is older than the download, download it again."
        )
        notices.append(Notice(cause))
    elif row.unclear_time:
        cause = (
            f"{roster.table.where(row.row)}: `{row.unclear_time}` is not a clear time, so lateness "
            "is unknown. Write it like 2027-02-05 23:59."
        )
        notices.append(Notice(cause))
    is_late = row.statement is not None and bool(row.statement.is_late)
    return replace(told, unclear_time=row.unclear_time, late_flag=is_late)


@dataclass
class _Arrival:
    """This is a hand-in that is yet to be stored: a piece, and the students whom it is for."""

    piece: Piece
    students: list[int]  # the sender first, if there is one
    owner: Owner
    doubt: str = ""
    is_beaten: bool = False  # another piece of the same source counts for them


@dataclass
class _Told:
    """This gathers who is to be named in the notices."""

    older: list[str] = field(default_factory=list)
    same_time: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    newcomers: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # by work


class _Intake:
    def __init__(self, ledger: Ledger, delivery: Delivery) -> None:
        self._ledger, self._book, self._delivery = ledger, ledger.book, delivery
        self._lab, self._origin = ledger.lab(delivery.lab_id), storable(delivery.origin)
        self._notices = list(delivery.notices)  # these are kept, for the class page
        self._is_roster_mended = delivery.is_sheet_new and _is_only_source(ledger.book, delivery)
        self._matched = match_delivery(ledger, delivery)
        self._told = _Told()
        self._entries: dict[int, Entry] = {}
        self._earlier: dict[Owner, list[HandIn]] = defaultdict(list)

    def take(self) -> None:
        book, lab_id, matched = self._book, self._lab.id, self._matched
        placed = self._placed()
        self._enrol(placed)
        self._form_teams(placed)
        self._entries = {each.student: each for each in book.enrolments.entries(lab_id)}
        for hand_in in book.hand_ins.of_lab(lab_id):
            self._earlier[hand_in.owner].append(hand_in)
        arrivals = list(self._arrivals(placed))
        for arrival in arrivals:
            self._store(arrival)
        self._settle_the_rest({key for each in arrivals for key in each.students})
        self._store_statements(arrivals)
        report_matching(self._ledger, matched.matcher)
        if self._delivery.whole_class:
            book.labs.forget_sources(lab_id)
        sheet = None
        if self._delivery.sheet and self._delivery.is_sheet_new:
            sheet = self._delivery.sheet.read(book)
            book.labs.set_sheet(lab_id, sheet)
        notes = matched.roster.table.notes if matched.roster else ()
        kept = [*self._notices, *map(Notice, notes), *matched.matcher.notices]
        book.labs.add_source(lab_id, self._origin, self._delivery.platform, kept, sheet)

    def _placed(self) -> list[tuple[Piece, Placement]]:
        """Pair each piece with its students, as they are after any records were joined."""
        placed = []
        joined = {old.key: new.key for old, new in self._matched.matcher.joined}
        for piece, placement in zip(self._delivery.pieces, self._matched.placements, strict=True):
            students = tuple(dict.fromkeys(joined.get(key, key) for key in placement.students))
            if students:
                placed.append((piece, replace(placement, students=students)))
        return placed

    def _enrol(self, placed: Sequence[tuple[Piece, Placement]]) -> None:
        """Give each student the id that the source has for them, or else that the list has."""
        rows, matcher = self._matched.rows, self._matched.matcher
        entries = {each.student: each for each in self._book.enrolments.entries(self._lab.id)}
        own = [(piece, place.students[0]) for piece, place in placed if not place.team]
        columns = Counter(
            column
            for piece, key in own
            if key in rows and piece.sender.platform != "git"
            for column in list(known_columns(piece.sender, rows[key]))[:1]
        )
        column = columns.most_common(1)[0][0] if columns else ""
        wanted: dict[int, str] = {}
        if self._delivery.is_sheet_new:
            for key, row in rows.items():
                if entries[key].chosen is None or self._delivery.whole_class:
                    wanted[key] = row.keys.get(column, row.id)
        for _, place in placed:
            for key in place.students:
                if key not in entries:
                    wanted[key] = matcher.student(key).id
        for piece, key in own:
            known = entries.get(key)
            is_known_work = known and known.chosen and known.chosen.work == piece.work
            if piece.sender.platform == _PLAIN and is_known_work and not self._delivery.whole_class:
                continue
            if key in rows and not _keeps_own_id(piece.sender, rows[key]):
                wanted[key] = rows[key].keys.get(column, rows[key].id)
            else:
                wanted[key] = piece.sender.id
        if self._delivery.whole_class:
            for key in entries.keys() - wanted.keys() - {k for _, e in placed for k in e.students}:
                self._book.enrolments.set_aside(self._lab.id, key)
                self._told.dropped.append(entries[key].id)
        # Of two who want one id, a sound row keeps it.
        order = sorted(wanted, key=lambda key: (bool(matcher.student(key).doubt), wanted[key]))
        give_ids(self._book, self._lab.id, {key: wanted[key] for key in order}, rows)

    def _form_teams(self, placed: Sequence[tuple[Piece, Placement]]) -> None:
        """Make teams of the groups that handed in, unless the lab has those students as one."""
        named: dict[str, list[int]] = defaultdict(list)
        for piece, place in placed:
            if name := place.team or piece.told.group:
                named[name] += place.students
        entries = {each.student: each for each in self._book.enrolments.entries(self._lab.id)}
        wanted: dict[int, str] = {}
        for name, students in named.items():
            present = {entries[key].team for key in students}
            team = present.pop() if len(present) == 1 else None
            if team is None or set(self._book.enrolments.members(team.key)) != set(students):
                wanted |= dict.fromkeys(students, name)
        if wanted:
            self._ledger.notices += teams.set_teams(self._book, self._lab.id, wanted)

    def _arrivals(self, placed: Sequence[tuple[Piece, Placement]]) -> Iterator[_Arrival]:
        by_owner: dict[Owner, list[tuple[Piece, Placement]]] = defaultdict(list)
        for piece, place in placed:
            by_owner[self._entries[place.students[0]].owner].append((piece, place))
        for owner, pieces in by_owner.items():
            if owner.team is None:
                yield from self._for_student(owner, pieces)
            elif len({piece.work for piece, _ in pieces}) == 1:
                yield self._for_team(owner, pieces)
            else:
                yield from self._for_divided_team(owner, pieces)

    def _for_student(
        self, owner: Owner, pieces: Sequence[tuple[Piece, Placement]]
    ) -> Iterator[_Arrival]:
        for at, (piece, place) in enumerate(pieces, 1):
            yield _Arrival(piece, list(place.students[:1]), owner, place.doubt, at < len(pieces))

    def _for_team(self, owner: Owner, pieces: Sequence[tuple[Piece, Placement]]) -> _Arrival:
        """Make one hand-in for a team. The team had the work in when its first copy came."""
        piece, place = min(pieces, key=lambda each: _order_of_arrival(self._lab, each[0].told))
        assert owner.team is not None
        members = self._book.enrolments.members(owner.team)
        senders = {key for _, each in pieces for key in each.students}
        if others := [self._entries[key].id for key in members if key not in senders]:
            team = self._book.enrolments.team(owner.team)
            label = piece.sender.label
            cause = f"`{label}` is the work of `{team.name}`, so also of {some_of(others)}."
            self._notices.append(Notice(cause))
        students = list(dict.fromkeys([place.students[0], *members]))
        return _Arrival(piece, students, owner, place.doubt)

    def _for_divided_team(
        self, owner: Owner, pieces: Sequence[tuple[Piece, Placement]]
    ) -> Iterator[_Arrival]:
        """Place a team's differing pieces.

        Nobody's own work is displaced, and for the other members a person chooses.
        """
        assert owner.team is not None
        team = self._book.enrolments.team(owner.team)
        labels = ", ".join(f"`{piece.sender.label}`" for piece, _ in pieces)
        cause = f"Members of `{team.name}` handed in different work, and keep it: {labels}."
        self._notices.append(Notice(cause))
        for key in self._book.enrolments.members(team.key):
            own = [each for each in pieces if each[1].students == (key,) and not each[1].team]
            shared = [piece for piece, place in pieces if place.team] or [pieces[0][0]]
            stand_in = (shared[0], Placement((key,), doubt=_DIFFERENT_WORK))
            yield from self._for_student(Owner(student=key), own or [stand_in])

    def _store(self, arrival: _Arrival) -> None:
        """Store a hand-in unless it is there already, and let it count unless it is older."""
        book, lab_id = self._book, self._lab.id
        entries = [self._entries[key] for key in arrival.students]
        holder = next((each for each in entries if each.chosen), None)
        current = holder.chosen if holder else None
        earlier = {each.id: each for each in self._earlier[arrival.owner]}
        earlier |= {current.id: current} if current else {}
        new = self._as_hand_in(arrival, current)
        same = next((e for e in reversed(earlier.values()) if self._is_same(e, new)), None)
        if current and self._is_same(current, new):
            same = current
        counts = not arrival.is_beaten and (
            current is None or self._counts(arrival.piece, new, current, list(earlier.values()))
        )
        if same and (same is current or not counts):
            stored = self._bring_up_to_date(same, new)
        else:
            stored = book.hand_ins.add(lab_id, new)
        if arrival.is_beaten:
            return
        if current is None:
            self._told.newcomers[new.work].append(arrival.students[0])
        elif not counts:
            self._told.older.append(entries[0].id)
        elif new.work != current.work and _has_same_own_time(arrival.piece, new, current):
            self._told.same_time.append(entries[0].id)
        is_news = counts and (same is not current or self._delivery.whole_class)
        for entry in entries:
            if entry.chosen is None or is_news:
                book.enrolments.choose(lab_id, entry.student, stored if counts else current)

    def _as_hand_in(self, arrival: _Arrival, current: HandIn | None) -> HandIn:
        piece, rows = arrival.piece, self._matched.rows
        own_rows = [rows[key] for key in arrival.students if key in rows]
        told = replace(piece.told, id="", name="", group="", statement=None)
        if told.submitted_at is None:
            listed = listed_time(self._matched.roster, own_rows, self._notices)
            told = replace(
                told,
                submitted_at=listed.submitted_at,
                unclear_time=told.unclear_time or listed.unclear_time,
                late_flag=told.late_flag or listed.late_flag,
            )
        if current and not self._delivery.whole_class:
            told = self._with_what_is_known(piece, told, current)
        told = replace(told, problem=storable(f"{arrival.doubt} {told.problem}".strip()))
        is_draft = any(row.is_draft for row in own_rows[:1])
        platform = piece.sender.platform
        return HandIn(
            0, arrival.owner, piece.work, told, self._origin, platform, piece.address, is_draft
        )

    def _with_what_is_known(self, piece: Piece, told: Submission, current: HandIn) -> Submission:
        """Add what is known of the work's lateness.

        Files that come with no time after a late attempt are at least as late.
        """
        known, is_plain = current.submission, piece.sender.platform == _PLAIN
        is_same_work = piece.work == current.work
        is_from_old_list = not (piece.told.submitted_at or self._delivery.is_sheet_new)
        if is_same_work and is_from_old_list and known.submitted_at:
            return replace(told, submitted_at=known.submitted_at)
        if told.submitted_at or told.unclear_time or not (is_plain or is_same_work):
            return told
        late_flag = told.late_flag or (is_plain and known.late_flag)
        return replace(
            told,
            submitted_at=known.submitted_at,
            unclear_time=known.unclear_time,
            late_flag=late_flag,
        )

    def _is_same(self, old: HandIn, new: HandIn) -> bool:
        """Tell whether this is one hand-in again. A class list may have corrected its time."""
        if old.work != new.work:
            return False
        if old.submission.submitted_at == new.submission.submitted_at:
            return True
        has_own_time = new.platform == "git" or platform_named(new.platform).has_times
        return not has_own_time and old.platform == new.platform

    def _counts(self, piece: Piece, new: HandIn, current: HandIn, earlier: list[HandIn]) -> bool:
        """Go by the platform's times; where they don't tell, by whether this is anything new."""
        if self._is_same(current, new) or self._delivery.whole_class:
            return True
        if piece.is_commit and current.platform == "git":
            return True
        here = [each for each in earlier if each.origin == self._origin][-1:]
        alike = [each for each in earlier if each.platform == new.platform != _PLAIN][-1:]
        if any(self._is_same(each, new) and each.submission == new.submission for each in here):
            return False  # staff, or the student, have since made another attempt count
        given, known = new.submission.submitted_at, current.submission.submitted_at
        if given and known and _instant(self._lab, given) != _instant(self._lab, known):
            return _instant(self._lab, given) > _instant(self._lab, known)
        return new.work not in {each.work for each in (*here, *alike)}

    def _bring_up_to_date(self, old: HandIn, new: HandIn) -> HandIn:
        """Update a stored hand-in.

        A plain folder knows nothing of the platform, and must not erase what is known of it.
        """
        updated = replace(old, owner=new.owner) if old.owner.team is None else old
        if old.origin != PORTAL:
            updated = replace(updated, submission=new.submission)
            if new.platform != _PLAIN:
                updated = replace(
                    updated, platform=new.platform, address=new.address, is_draft=new.is_draft
                )
        if updated != old:
            self._book.hand_ins.update(updated)
        return updated

    def _store_statements(self, arrivals: Sequence[_Arrival]) -> None:
        """Keep what the platform says of each student's deadline, and of the work that counts."""
        enrolments, lab_id, rows = self._book.enrolments, self._lab.id, self._matched.rows
        pieces = {key: each.piece for each in arrivals for key in each.students}
        is_new = self._delivery.is_sheet_new
        for key, row in rows.items():
            if is_new and row.extension is not None:
                enrolments.set_extension(lab_id, key, row.extension)
        stated = {key for key, row in rows.items() if row.statement}
        stated |= {key for key, piece in pieces.items() if piece.told.statement}
        for entry in enrolments.entries(lab_id, stated):
            statement = self._statement_for(entry, pieces.get(entry.student))
            if statement and statement != entry.statement:
                enrolments.set_statement(lab_id, entry.student, statement)

    def _statement_for(self, entry: Entry, piece: Piece | None) -> Statement | None:
        """Find the download's or the sheet's word on a student's work. It is on no other work."""
        row = self._matched.rows.get(entry.student)
        if entry.chosen is None:
            is_same_platform = row is not None and row.platform == self._delivery.platform
            return row.statement if row and is_same_platform else None
        handed_in = entry.chosen.submission.submitted_at
        if piece and piece.told.statement and piece.work == entry.chosen.work:
            return replace(piece.told.statement, handed_in=handed_in)
        if row is None or row.statement is None or row.statement.handed_in != handed_in:
            return None
        has_later_word = entry.statement is not None and entry.statement.handed_in == handed_in
        return None if has_later_word and not self._delivery.is_sheet_new else row.statement

    def _settle_the_rest(self, arrived: set[int]) -> None:
        """Deal with those for whom the source holds no work, and say what was done."""
        enrolments, lab_id, rows = self._book.enrolments, self._lab.id, self._matched.rows
        kept = []
        for entry in self._entries.values():
            if entry.student in arrived or self._follow_renamed_folder(entry):
                continue
            is_only_on_old_list = entry.student not in rows and not (entry.chosen or entry.marks)
            if self._delivery.whole_class:
                enrolments.choose(lab_id, entry.student, None)
            elif self._is_roster_mended and is_only_on_old_list:
                enrolments.set_aside(lab_id, entry.student)
                self._told.dropped.append(entry.id)
            elif entry.chosen:
                kept.append(entry.id)
        self._ledger.notices += self._closing_notices(kept)

    def _follow_renamed_folder(self, entry: Entry) -> bool:
        """Join work that matched nobody to the one student under whose name it has come again.

        Equal files alone prove nothing, since two students may hand in the same.
        """
        old = entry.chosen
        if not (entry.doubt and old and old.work and old.origin == self._origin):
            return False
        newcomers = self._told.newcomers.get(old.work, [])
        if len(newcomers) != 1 or entry.student in self._matched.rows:
            return False
        self._matched.matcher.join(entry.student, newcomers[0])
        return True

    def _closing_notices(self, kept: list[str]) -> Iterator[Notice]:
        if kept:
            students = plural(len(kept), "student")
            cause = (
                f"Kept the earlier work of {students} with none in this source ({some_of(kept)})."
            )
            yield Notice(cause, Remedy.REPLACE_CLASS)
        if older := some_of(self._told.older):
            yield Notice(f"Kept the later attempt of {older}; this source has an older one.")
        if unchanged := some_of(self._told.same_time):
            cause = (
                f"The work of {unchanged} has changed, but its hand-in time has not. "
                "If times come from the platform's sheet, that is out of date."
            )
            yield Notice(cause, Remedy.FRESH_ROSTER)
        if dropped := some_of(sorted(self._told.dropped)):
            yield Notice(
                f"Taken out of the class: {dropped}. Any work and marks of theirs are kept."
            )


def _is_only_source(book: Gradebook, delivery: Delivery) -> bool:
    """Tell whether the lab has no other source.

    With one source, a new roster mends the old. With several, it may be another section's.
    """
    return book.labs.sources(delivery.lab_id) == [storable(delivery.origin)]


def _keeps_own_id(sender: Sender, row: Listing) -> bool:
    if sender.platform == "git" or platform_named(sender.platform).hides_ids:
        return False
    return sender.platform == _PLAIN or any(known_columns(sender, row))


def _has_same_own_time(piece: Piece, new: HandIn, current: HandIn) -> bool:
    is_inherited = piece.sender.platform == _PLAIN and piece.told.submitted_at is None
    moment = new.submission.submitted_at
    return not is_inherited and moment is not None and moment == current.submission.submitted_at


def _order_of_arrival(lab: Lab, told: Submission) -> tuple[bool, float]:
    return told.late_flag, _instant(lab, told.submitted_at) if told.submitted_at else 0


def _instant(lab: Lab, moment: datetime) -> float:
    deadline = lab.settings.deadline
    if moment.tzinfo is None and deadline is not None:
        moment = moment.replace(tzinfo=deadline.zone)
    return moment.timestamp()
