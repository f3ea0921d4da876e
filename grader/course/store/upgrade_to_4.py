"""This module finds which rows were one student, for the upgrade to format 4. SQL can't do that.

Until format 3 a student was a row of each lab, with a dictionary of strings, and each member of a
team had a copy of its work and marks. This reads those formats alone, and must never change with
the rest of the code.
"""

from __future__ import annotations

import json
import re
import sqlite3
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from grader.course.values.identifiers import Identifier, are_strangers, spellings

_UNMATCHED = re.compile(r"This work matches (?:nobody|\d+ people) on the roster\. ?")
_ON_MATCHING = re.compile(r"matches (?:nobody|\d+ people) in ")
_NUMBERED = ("canvas", "moodle", "brightspace")
_PASSING = ("participant", "repository", "entry")  # one student has another in each lab
_STANDING_KEYS = (
    "status",
    "total",
    "excused",
    "reasons",
    "risks",
    "warnings",
    "work",
    "run",
    "tests",
    "weights",
    "marks",
    "idle_marks",
    "lateness",
    "earned",
    "late_days",
)
Record = dict[str, Any]


@dataclass(eq=False)
class _Row:
    """This is a student as one lab had them."""

    lab: str
    id: str
    name: str
    team: str
    identity: dict[str, str]
    attempt: int | None
    active: bool
    doubt: str = ""  # the work matched nobody, and staff had not accepted it
    student: int = 0
    team_key: int | None = None
    identifiers: list[Identifier] = field(default_factory=list)

    @property
    def listing(self) -> str:
        """Give the kind of class list that had this row; empty if none had."""
        return self.identity.get("roster_platform", "")


def move_rows(database: sqlite3.Connection) -> None:
    """Fill the tables of format 4 from those of format 3."""
    upgrade = _Upgrade(database)
    upgrade.move_students()
    upgrade.move_teams()
    upgrade.move_hand_ins()
    upgrade.move_marks()
    upgrade.undo_repeated_marks()
    upgrade.move_notices()
    upgrade.move_enrolments_and_grades()
    upgrade.move_history_and_questions()
    upgrade.move_comparisons()


class _Upgrade:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        self._attempts = {each["id"]: each for each in self._table("attempts")}
        self._marks = self._table("old_marks")
        self._rows: dict[tuple[str, str], _Row] = {}
        self._linked: set[_Row] = set()  # those that a portal's link led to
        self._teams: dict[int, list[_Row]] = defaultdict(list)
        self._hand_in_of: dict[int | None, int] = {}  # by attempt, for copies too
        self._team_of_hand_in: dict[int, int | None] = {}
        self._mark_of: dict[int, int] = {}
        accepted = {
            (each["lab"], each["student"])
            for each in self._marks
            if each["kind"] in ("reviewed", "score") and not each["undone_at"]
        }
        for each in self._table("old_students"):
            identity = json.loads(each["identity"])
            facts = (each["name"], each["team"], identity, each["attempt"], bool(each["active"]))
            row = _Row(each["lab"], each["id"], *facts)
            doubted = _UNMATCHED.search(self._attempts.get(row.attempt, {}).get("problem", ""))
            if doubted and (row.lab, row.id) not in accepted:
                row.doubt = doubted[0].strip()
            row.identifiers = list(dict.fromkeys(_identifiers(row)))
            self._rows[row.lab, row.id] = row

    def move_students(self) -> None:
        links = [each for each in self._table("links") if each["role"] == "student"]
        by_roster_id: dict[str, list[_Row]] = defaultdict(list)
        for row in self._rows.values():
            by_roster_id[row.identity.get("roster_id", "")].append(row)
        # The portal took every row with a link's id on the roster for that link's student.
        together = [by_roster_id[each["id"]] for each in links]
        self._linked = {row for rows in together for row in rows}
        taken: set[str] = set()
        people = _people(list(self._rows.values()), together)
        for rows in sorted(people, key=lambda rows: not any(row.active for row in rows)):
            self._add_student(rows, taken)
        for link, rows in zip(links, together, strict=True):
            if not rows:
                identity = {"roster_platform": "plain", "roster.id": link["id"]}
                rows = [_Row("", link["id"], link["name"], "", identity, None, False)]
                rows[0].identifiers = list(_identifiers(rows[0]))
                self._add_student(rows, taken)
            sql = "UPDATE links SET student = ? WHERE role = 'student' AND id = ?"
            self._db.execute(sql, (rows[0].student, link["id"]))

    def _add_student(self, rows: list[_Row], taken: set[str]) -> None:
        rows = sorted(rows, key=lambda row: (not row.active, row.listing != "plain"))
        student_id = stem = _id_of(rows)
        number = 1
        while student_id.casefold() in taken:
            number += 1
            student_id = f"{stem}-{number}"
        taken.add(student_id.casefold())
        names = [row.name for row in rows if row.name]
        name = next((each for each in names if " " in each), next(iter(names), ""))
        state, doubt = "seen", ""
        if any(row.listing for row in rows):
            state = "listed"
        elif rows[0].active and rows[0].doubt:
            state, doubt = "waiting", rows[0].doubt
        key = self._insert("students", id=student_id, name=name, state=state, doubt=doubt)
        for row in rows:
            row.student = key
        known = dict.fromkeys(each for row in rows for each in row.identifiers)
        for each in known:
            values = (key, each.kind, each.platform, each.value)
            self._db.execute("INSERT INTO identifiers VALUES (?, ?, ?, ?)", values)

    def move_teams(self) -> None:
        keys: dict[tuple[str, str], int] = {}
        for row in self._rows.values():
            if row.team and row.active:
                if (row.lab, row.team) not in keys:
                    keys[row.lab, row.team] = self._insert("teams", lab=row.lab, name=row.team)
                row.team_key = keys[row.lab, row.team]
                self._teams[row.team_key].append(row)

    def move_hand_ins(self) -> None:
        """Make one hand-in of the copies that all members of a team had."""
        platforms = {(e["lab"], e["path"]): e["platform"] for e in self._table("sources")}
        alike: dict[object, list[Record]] = defaultdict(list)
        repeats: Counter[object] = Counter()
        for each in self._attempts.values():
            row = self._rows[each["lab"], each["student"]]
            likeness = tuple(each[k] for k in ("work", "origin", "submitted_at", "late_flag"))
            likeness += (each["problem"],)
            repeats[row, likeness] += 1
            alike[row.team_key or row, likeness, repeats[row, likeness]].append(each)
        for copies in alike.values():
            rows = [self._rows[each["lab"], each["student"]] for each in copies]
            team = rows[0].team_key
            if team is not None and len(rows) == len(self._teams[team]):
                self._add_hand_in(copies, rows[0], team, platforms)
            else:
                for each, row in zip(copies, rows, strict=True):
                    self._add_hand_in([each], row, None, platforms)

    def _add_hand_in(
        self, copies: list[Record], row: _Row, team: int | None, platforms: dict[Any, str]
    ) -> None:
        old, identity = copies[0], row.identity
        platform = platforms.get((old["lab"], old["origin"]), "")
        address = ""
        if old["origin"] != "portal" and identity.get("platform") in ("canvas", "moodle"):
            platform = identity["platform"]
            address = identity.get("folder", "")
            if identity.get("attachment"):
                address = f"{identity['user']}_{identity['attachment']}"
        kept = ("id", "lab", "work", "notes", "submitted_at", "late_flag", "origin", "stored_at")
        self._insert(
            "hand_ins",
            **{column: old[column] for column in kept},
            student=None if team else row.student,
            team=team,
            problem=_UNMATCHED.sub("", old["problem"]).strip(),
            unclear_time="" if old["submitted_at"] else identity.get("unclear_time", ""),
            platform=platform,
            address=address,
            run=max((each["run"] for each in copies if each["run"]), default=None),
        )
        self._team_of_hand_in[old["id"]] = team
        for each in copies:
            self._hand_in_of[each["id"]] = old["id"]

    def move_marks(self) -> None:
        """Make one mark of the copies that all members of a team had, on the team's work."""
        content = ("kind", "points", "comment", "target", "passed", "file", "line", "until", "work")
        alike: dict[object, list[Record]] = defaultdict(list)
        for each in self._marks:
            row = self._rows[each["lab"], each["student"]]
            together = row.team_key and each["first_of_group"]
            likeness = (row.team_key, together or -each["id"], each["undone_at"])
            alike[likeness, tuple(each[column] for column in content)].append(each)
        for copies in alike.values():
            rows = [self._rows[each["lab"], each["student"]] for each in copies]
            team = rows[0].team_key
            if team is not None and self._is_whole_team(team, rows):
                self._add_mark(copies, None, team)
            else:
                for each, row in zip(copies, rows, strict=True):
                    self._add_mark([each], row.student, None)

    def _is_whole_team(self, team: int, rows: list[_Row]) -> bool:
        members = self._teams[team]
        counted = (self._hand_in_of[row.attempt] for row in members if row.attempt)
        on_teams_work = all(self._team_of_hand_in[each] == team for each in counted)
        return on_teams_work and len(set(rows)) == len(rows) == len(members) > 1

    def _add_mark(self, copies: list[Record], student: int | None, team: int | None) -> None:
        cells = copies[0] | {"student": student, "team": team}
        if not cells["failure_group"]:
            cells["first_of_group"] = 0
        self._insert("marks", **cells)
        for each in copies:
            self._mark_of[each["id"]] = copies[0]["id"]

    def undo_repeated_marks(self) -> None:
        """Count a mark once where staff gave it again to another row of the same student."""
        content = ("lab", "kind", "points", "comment", "target", "passed", "file", "line", "until")
        in_row: Counter[object] = Counter()
        kept: set[object] = set()
        for each in reversed(self._marks):
            row = self._rows[each["lab"], each["student"]]
            if each["undone_at"] or each["kind"] not in ("points", "comment"):
                continue
            likeness = tuple(each[column] for column in content)
            in_row[row, likeness] += 1  # twice in one row was meant
            repeat = (row.student, likeness, in_row[row, likeness])
            if repeat in kept:
                sql = """UPDATE marks SET undone_at = made_at, undone_by = 'the upgrade'
                    WHERE id = ? AND student IS NOT NULL"""
                self._db.execute(sql, (each["id"],))
            kept.add(repeat)

    def move_notices(self) -> None:
        """Give notices their new form. Those on unmatched work are now worked out afresh."""
        for table in ("sources", "jobs"):
            for number, text in self._db.execute(f"SELECT rowid, notices FROM {table}").fetchall():
                causes = [each for each in json.loads(text) if not _ON_MATCHING.search(each)]
                packed = json.dumps([[cause, None, "", ""] for cause in causes])
                sql = f"UPDATE {table} SET notices = ? WHERE rowid = ?"
                self._db.execute(sql, (packed, number))

    def move_enrolments_and_grades(self) -> None:
        """Leave one row for each student in a lab: the one with their latest work."""
        published = {(each["lab"], each["student"]): each for each in self._table("published")}
        by_student: dict[tuple[str, int], list[_Row]] = defaultdict(list)
        for row in self._rows.values():
            by_student[row.lab, row.student].append(row)
        marks: dict[tuple[str, str], list[int]] = defaultdict(list)
        for each in self._marks:
            if not each["undone_at"]:
                marks[each["lab"], each["student"]].append(each["id"])
        joined: dict[str, list[str]] = defaultdict(list)
        for (lab_id, student), rows in by_student.items():
            row = max(rows, key=lambda row: (row.active, row.attempt or 0))
            self._insert(
                "enrolments",
                lab=lab_id,
                student=student,
                id=row.id,
                name=row.name,
                team=row.team_key,
                extension=row.identity.get("extension", "").removeprefix("-"),
                chosen=self._hand_in_of.get(row.attempt),
                active=row.active,
            )
            active = [each for each in rows if each.active]
            if active[1:] and any(marks[lab_id, e.id] or e.attempt for e in active if e is not row):
                joined[lab_id].append(" = ".join(each.id for each in active))
            seen = next((each for each in active if each in self._linked), row)
            if row.active and (lab_id, seen.id) in published:
                self._add_grade(seen, published[lab_id, seen.id], marks[lab_id, seen.id])
        for lab_id, ids in joined.items():
            cause = (
                f"These rows were one student, and now are: {', '.join(ids)}. The latest work "
                "counts, with the marks of all the rows. A mark that two rows had counts once, but "
                "see that no fault is charged twice in other words."
            )
            notices = json.dumps([[cause, "list marks", lab_id, ""]])
            sql = """UPDATE sources SET notices = (SELECT json_group_array(json(value)) FROM (
                    SELECT value FROM json_each(notices) UNION ALL SELECT value FROM json_each(?)))
                WHERE rowid = (SELECT max(rowid) FROM sources WHERE lab = ?)"""
            self._db.execute(sql, (notices, lab_id))
        self._db.execute("INSERT INTO drawn SELECT lab, student, '' FROM published")

    def _add_grade(self, row: _Row, published: Record, marks: list[int]) -> None:
        """Keep the score that was last shown. The rest is worked out when the lab is opened."""
        snapshot = json.loads(published["settled"] or published["snapshot"])
        standing = {key: snapshot[key] for key in _STANDING_KEYS if key in snapshot}
        counted = self._attempts.get(row.attempt, {})
        is_current = (standing["marks"], standing["run"]) == (marks, counted.get("run"))
        for key in ("marks", "idle_marks"):
            standing[key] = sorted(self._mark_of[each] for each in standing.get(key, ()))
        self._insert(
            "grades",
            lab=row.lab,
            student=row.student,
            inputs="as shown" if is_current else "",
            changed_in=0,
            to_review=0,
            standing=json.dumps(standing),
        )

    def move_history_and_questions(self) -> None:
        for each in self._table("old_score_changes"):
            student = self._rows[each["lab"], each["student"]].student
            self._insert("score_changes", **each | {"student": student})
        for each in self._table("old_questions"):
            each["student"] = self._rows[each["lab"], each["student"]].student
            if about := re.fullmatch(r"mark (\d+)", each["about"]):
                each["about"] = f"mark {self._mark_of.get(int(about[1]), about[1])}"
            self._insert("questions", **each)

    def move_comparisons(self) -> None:
        for each in self._table("old_pair_decisions"):
            ids = [each.pop("a"), each.pop("b")]
            self._insert("pair_decisions", **each)
            for side, party_id in enumerate(ids):
                row = self._rows.get((each["lab"], party_id))
                if row is None:
                    self._insert("pair_sides", decision=each["id"], side=side, outsider=party_id)
                    continue
                members = self._teams[row.team_key] if row.team_key else [row]
                for member in members:
                    self._insert(
                        "pair_sides", decision=each["id"], side=side, student=member.student
                    )
        for each in self._table("comparisons"):
            try:
                comparison = json.loads(zlib.decompress(each["content"]))
            except (zlib.error, ValueError):
                continue  # it can be made again
            for party in comparison["parties"]:
                rows = [self._rows.get((each["lab"], party_id)) for party_id in party["ids"]]
                party["students"] = [row.student for row in rows if row and not party["outside"]]
            packed = zlib.compress(json.dumps(comparison).encode(), 1)
            sql = "UPDATE comparisons SET content = ? WHERE lab = ?"
            self._db.execute(sql, (packed, each["lab"]))

    def _table(self, name: str) -> list[Record]:
        cursor = self._db.execute(f"SELECT * FROM {name} ORDER BY rowid")
        columns = [each[0] for each in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in cursor]

    def _insert(self, table: str, **cells: object) -> int:
        places = ", ".join("?" for _ in cells)
        sql = f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({places})"
        return self._db.execute(sql, list(cells.values())).lastrowid or 0


def _identifiers(row: _Row) -> Iterator[Identifier]:
    identity, listing = row.identity, row.listing
    for key, value in identity.items():
        kind = key.removeprefix("roster.")
        if kind == key:
            continue
        if kind == "repository":
            yield Identifier(kind, "git", f"{row.lab}/{value}")
        elif kind == "participant":
            yield Identifier(kind, "moodle", f"{row.lab}/{value}")
        elif kind == "id" and listing == "canvas":
            yield Identifier("user", "canvas", value)
        else:
            yield Identifier(kind, listing if kind == "id" and listing != "plain" else "", value)
    if row.team and listing:  # a team's download names one member, and every member had that
        return
    platform, user = identity.get("platform", ""), identity.get("user", "")
    for key, kind in (("email", "email"), ("login", "username"), ("github", "github")):
        if identity.get(key):
            yield Identifier(kind, "", identity[key])
    if user.startswith("anon_"):
        yield Identifier("alias", platform, f"{row.lab}/{user}")
    elif user and platform == "moodle":
        yield Identifier("participant", platform, f"{row.lab}/{user}")
    elif user and platform in _NUMBERED:
        yield Identifier("user", platform, user)
    elif user and platform == "blackboard":
        yield Identifier("username", "", user)
    elif user and user == row.id:
        yield Identifier("id", platform, user)
    elif not listing and platform not in (*_NUMBERED, "git"):
        yield Identifier("entry", "", row.id)


class _People:
    """This joins rows into students step by step."""

    def __init__(self, rows: list[_Row]) -> None:
        self.of = {row: [row] for row in rows}

    def all(self) -> list[list[_Row]]:
        return list({id(rows): rows for rows in self.of.values()}.values())

    def join(self, rows: Iterable[_Row]) -> None:
        groups = list({id(self.of[row]): self.of[row] for row in rows}.values())
        for group in groups[1:]:
            groups[0] += group
            for row in group:
                self.of[row] = groups[0]


def _people(rows: list[_Row], together: list[list[_Row]]) -> list[list[_Row]]:
    """Join rows that share an identifier, and then those with a name that nobody else has."""
    people = _People(rows)
    for known in together:
        for row in known[1:]:
            if not are_strangers(row.name, known[0].name):
                people.join([known[0], row])
    by_key: dict[object, list[_Row]] = defaultdict(list)
    for row in rows:
        for key in dict.fromkeys(_keys(row)):
            by_key[key].append(row)
    for key, sharing in by_key.items():
        if _are_classmates(sharing):
            continue  # a placeholder such as `n/a`, or a shared address
        is_number = isinstance(key, str) and key.isdecimal()
        for row in sharing[1:]:
            if is_number and are_strangers(row.name, sharing[0].name):
                continue
            if not _are_classmates(list({*people.of[row], *people.of[sharing[0]]})):
                people.join([sharing[0], row])
    by_name: dict[str, list[_Row]] = defaultdict(list)
    for row in rows:
        if row.active and not row.doubt:
            for spelling in sorted(spellings(row.name)):
                by_name[spelling].append(row)
    for namesakes in by_name.values():
        groups = list({id(people.of[row]): people.of[row] for row in namesakes}.values())
        if _may_be_one(groups):
            people.join(namesakes)
    return people.all()


def _keys(row: _Row) -> Iterator[object]:
    """List what a row is known by.

    A platform's own number means something only on that platform, or along with the name.
    """
    for each in row.identifiers:
        if each.kind == "repository":  # it may be a team's
            continue
        if each.kind in ("user", "participant", "alias"):
            yield each
        else:
            yield each.value.casefold()
        if each.text.isdecimal():
            yield from ((each.text, spelling) for spelling in sorted(spellings(row.name)))
    if row.listing == "plain" and row.identity.get("platform", "folder") == "folder":
        yield row.id.casefold()
    if not row.name and row.id.isdecimal() and row.identity.get("platform") == "folder":
        yield Identifier("user", "canvas", row.id)  # work that came by mail, named as in a download


def _are_classmates(rows: list[_Row]) -> bool:
    """Tell whether one kind of list, or of download, had two of these in a lab under two ids."""
    ids: dict[object, set[str]] = defaultdict(set)
    for row in rows:
        if row.active:
            source = row.listing or row.identity.get("platform", "")
            ids[row.lab, source].add(row.identity.get("roster_id", row.id))
    return any(len(each) > 1 for each in ids.values())


def _may_be_one(groups: list[list[_Row]]) -> bool:
    """Tell whether two could be one student.

    Namesakes were classmates, or differ in an identifier of the same kind.
    """
    if len(groups) < 2 or _are_classmates([row for rows in groups for row in rows]):
        return False
    kinds: Counter[tuple[str, str]] = Counter()
    for rows in groups:
        known = (each for row in rows for each in row.identifiers)
        kinds.update({(each.kind, each.platform) for each in known if each.kind not in _PASSING})
    return max(kinds.values(), default=1) == 1


def _id_of(rows: list[_Row]) -> str:
    """Choose a student's id.

    Moodle numbers a student anew for each assignment, so its number is the last resort.
    """
    lasting = [
        row.id
        for row in [each for each in rows if each.active] or rows
        if Identifier("participant", "moodle", f"{row.lab}/{row.id}") not in row.identifiers
    ]
    if lasting:
        return Counter(lasting).most_common(1)[0][0]
    others = (row.identity.get(f"roster.{key}") for key in ("username", "email") for row in rows)
    return next(filter(None, others), rows[0].id)
