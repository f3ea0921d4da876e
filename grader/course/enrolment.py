"""Taking a source's submissions into the gradebook, without losing anyone who is there."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from grader.core.disk import digest
from grader.core.model import Submission
from grader.core.text import plural
from grader.course.store import Attempt, Gradebook, StudentRecord
from grader.course.store.records import storable
from grader.course.wording import some_of
from grader.kit.lab import Lab

_PLAIN = "folder"
_STUDENTS_PER_COMMIT = 500
_BYTES_PER_COMMIT = 16 * 2**20


class Enrolment:
    """One reading of one source. Call `take`, then `close`."""

    def __init__(
        self, book: Gradebook, lab: Lab, origin: str, *, replace: bool, roster_mended: bool
    ) -> None:
        """`replace`: the class is this source alone. `roster_mended`: its roster is a new one."""
        self._book, self._lab, self._origin = book, lab, storable(origin)
        self._replace, self._roster_mended = replace, roster_mended
        self._platforms = book.platforms(lab.id)
        self._seen: set[str] = set()
        self._handed_in: set[str] = set()
        self._older: list[str] = []
        self._same_time: list[str] = []
        # What may show that a student here is one whom the gradebook has under another id.
        self._by_roster_id: dict[str, list[str]] = defaultdict(list)
        self._by_entry: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._by_clone: dict[str, list[str]] = defaultdict(list)
        self._newcomers_by_work: dict[str, list[str]] = defaultdict(list)

    def take(self, submissions: Iterable[Submission]) -> None:
        for chunk in _chunks(submissions):
            with self._book.transaction():
                for submission in chunk:
                    self._take_one(submission)

    def close(self) -> list[str]:
        """Settle those whom the source did not hold, and say what was done."""
        kept, renamed, dropped = [], [], []
        with self._book.transaction():
            entries = self._book.students.entries(self._lab.id)
            for entry in [each for each in entries if each.submission.id not in self._handed_in]:
                student_id = entry.submission.id
                is_stranger = student_id not in self._seen
                if is_stranger and (heirs := self._heirs(entry)):
                    if self._merge(entry, heirs):
                        renamed.append(f"{student_id} → {' + '.join(heirs)}")
                        continue
                elif is_stranger and self._is_dropped(entry):
                    self._book.students.set_aside(self._lab.id, student_id)
                    dropped.append(student_id)
                    continue
                if entry.attempt:
                    kept.append(student_id)
        return list(self._notices(kept, renamed, dropped))

    def _take_one(self, submission: Submission) -> None:
        students, lab_id, student_id = self._book.students, self._lab.id, storable(submission.id)
        self._seen.add(student_id)
        if roster_id := submission.identity.get("roster_id"):
            self._by_roster_id[roster_id].append(student_id)
        if submission.missing:
            students.enrol(lab_id, submission)
            if self._replace:
                students.count_attempt(lab_id, student_id, None)
            if students.counted_attempt(lab_id, student_id) is None:
                students.set_team(lab_id, student_id, submission.group)
            return
        self._handed_in.add(student_id)
        if submission.identity.get("platform") != _PLAIN or "roster_id" in submission.identity:
            students.set_team(lab_id, student_id, submission.group)
        work = digest(submission.files) if submission.files else ""
        self._by_entry[submission.identity.get("work_id", student_id), work].append(student_id)
        if submission.identity.get("platform") == "git":
            self._by_clone[submission.identity["work_id"]].append(student_id)
        current = students.counted_attempt(lab_id, student_id)
        if current is None:
            self._newcomers_by_work[work].append(student_id)
            students.add_attempt(lab_id, submission, self._origin)
        else:
            self._take_again(submission, work, current)

    def _take_again(self, submission: Submission, work: str, current: Attempt) -> None:
        """Work of a student who already has some."""
        students, lab_id = self._book.students, self._lab.id
        platform, has_own_time = submission.identity.get("platform"), submission.submitted_at
        if not self._replace:
            submission = _with_what_is_known(submission, work, current)
        if _is_same(current, submission, work):
            students.enrol(lab_id, submission)
            return
        earlier = students.attempts(lab_id, current.submission.id)
        # The commit was chosen by today's deadline and options, so an earlier one may be meant.
        is_chosen = "commit" in submission.identity and self._platforms.get(current.origin) == "git"
        counts = (
            self._replace
            or is_chosen
            or not self._is_superseded(
                submission, work, current, self._last_seen(earlier, platform)
            )
        )
        known_time = current.submission.submitted_at
        if not counts:
            self._older.append(current.submission.id)
        elif work != current.work and has_own_time and has_own_time == known_time:
            self._same_time.append(current.submission.id)
        if counts or not any(_is_same(each, submission, work) for each in earlier):
            students.add_attempt(lab_id, submission, self._origin, counts=counts)
        else:
            students.enrol(lab_id, submission)

    def _last_seen(self, earlier: list[Attempt], platform: str | None) -> set[str]:
        """The work that this source last held, and the platform's last download of any name."""
        here = [each.work for each in earlier if each.origin == self._origin]
        alike = [each.work for each in earlier if self._platforms.get(each.origin) == platform]
        return {*here[-1:], *(alike[-1:] if platform != _PLAIN else ())}

    def _is_superseded(
        self, submission: Submission, work: str, current: Attempt, last_seen: set[str]
    ) -> bool:
        """By the platform's times; where they don't tell, if this is nothing new."""
        given, known = submission.submitted_at, current.submission.submitted_at
        if given and known and self._instant(given) != self._instant(known):
            return self._instant(given) < self._instant(known)
        return work != current.work and work in last_seen

    def _instant(self, moment: datetime) -> float:
        deadline = self._lab.settings.deadline
        if moment.tzinfo is None and deadline is not None:
            moment = moment.replace(tzinfo=deadline.zone)
        return moment.timestamp()

    def _heirs(self, stranger: StudentRecord) -> list[str]:
        """The ids that this source gives to the same person or team.

        Equal files alone prove nothing, since two students may hand in the same.
        """
        known = stranger.submission
        same_person = self._by_roster_id.get(known.identity.get("roster_id", ""), [])
        if len(same_person) == 1:
            return same_person
        if stranger.attempt is None:
            return []
        entry_name = known.identity.get("work_id", known.id)
        same_entry = self._by_entry.get((entry_name, stranger.work)) or self._by_clone.get(
            entry_name
        )
        if same_entry and not known.identity.get("roster_id"):
            return same_entry
        # Work that matched nobody, in a folder that staff have since renamed.
        was_doubted = known.problem and stranger.work and stranger.attempt.origin == self._origin
        newcomers = self._newcomers_by_work.get(stranger.work, [])
        is_mended = was_doubted and len(newcomers) == 1 and not known.identity.get("roster_id")
        return newcomers if is_mended else []

    def _merge(self, stranger: StudentRecord, heirs: list[str]) -> bool:
        """Leave one row for one person, with all their marks. False if it is the stranger's."""
        old_id, lab_id = stranger.submission.id, self._lab.id
        first = self._book.students.counted_attempt(lab_id, heirs[0])
        stays = stranger.attempt is not None and first is None and not self._replace
        givers, takers = (heirs, [old_id]) if stays else ([old_id], heirs)
        for giver in givers:
            self._book.marks.hand_over(lab_id, giver, takers)
            self._book.students.set_aside(lab_id, giver)
        return not stays

    def _is_dropped(self, stranger: StudentRecord) -> bool:
        only_on_old_roster = self._roster_mended and not stranger.attempt and not stranger.marks
        return self._replace or only_on_old_roster

    def _notices(self, kept: list[str], renamed: list[str], dropped: list[str]) -> Iterator[str]:
        if kept:
            yield (
                f"Kept the earlier work of {plural(len(kept), 'student')} with none in this source "
                f"({some_of(kept)}). Add --replace if this source is the whole class."
            )
        here = {each.casefold() for each in self._handed_in}
        if alike := [each for each in kept if each.casefold() in here]:
            yield (
                f"This source has {some_of(alike)} in another letter case, which makes a second "
                "row. If it is one student, spell the id as before."
            )
        if self._older:
            yield f"Kept the later attempt of {some_of(self._older)}; this source has an older one."
        if self._same_time:
            yield (
                f"The work of {some_of(self._same_time)} has changed, but its hand-in time has "
                "not. If times come from the platform's sheet, give a fresh one with --roster."
            )
        if renamed:
            yield f"Now under another id, with any marks: {some_of(renamed)}."
        if dropped:
            yield (
                f"Taken out of the class: {some_of(dropped)}. "
                "Any work and marks of theirs stay in the gradebook."
            )


def _with_what_is_known(submission: Submission, work: str, current: Attempt) -> Submission:
    """A plain folder knows nothing of the platform, and must not erase what is known of it."""
    known = current.submission
    is_plain = submission.identity.get("platform") == _PLAIN
    if is_plain:
        kept = {key: known.identity.get(key, "") for key in ("platform", "work_id")}
        submission = dataclasses.replace(submission, identity={**submission.identity, **kept})
    # Files that come by another way after a late attempt are at least as late.
    if (is_plain or work == current.work) and submission.submitted_at is None:
        late_flag = submission.late_flag or (is_plain and known.late_flag)
        return dataclasses.replace(submission, submitted_at=known.submitted_at, late_flag=late_flag)
    return submission


def _is_same(attempt: Attempt, submission: Submission, work: str) -> bool:
    known = attempt.submission
    return (
        attempt.work == work
        and known.notes == tuple(submission.notes)
        and known.problem == storable(submission.problem)
        and known.late_flag == submission.late_flag
        and known.submitted_at == submission.submitted_at
    )


def _chunks(submissions: Iterable[Submission]) -> Iterator[list[Submission]]:
    """Read ahead, so that the gradebook is not held while archives are opened."""
    chunk: list[Submission] = []
    size = 0
    for submission in submissions:
        chunk.append(submission)
        size += sum(map(len, submission.files.values()))
        if len(chunk) >= _STUDENTS_PER_COMMIT or size >= _BYTES_PER_COMMIT:
            yield chunk
            chunk, size = [], 0
    yield chunk
