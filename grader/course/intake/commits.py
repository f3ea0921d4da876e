"""Choosing the commit that is graded, and the time that its lateness goes by."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone, tzinfo

from grader.core.model import Files, Submission
from grader.core.text import plural
from grader.course.intake import names, work
from grader.course.intake.attempt import FoundAttempt
from grader.course.intake.entries import Unreadable
from grader.course.intake.repository import Commit, Repository
from grader.course.notices import Notice, Remedy, some_of

_CLOCK_SLACK = timedelta(minutes=5)  # between a student's clock and the platform's


@dataclass(frozen=True)
class CommitRule:
    tag: str = ""
    latest: bool = False  # the newest commit, however late
    zone: tzinfo = timezone.utc  # of a time that names none
    starter: Files = field(default_factory=dict)


def at_commits(
    attempts: Sequence[FoundAttempt],
    cutoffs: Sequence[datetime | None],
    rule: CommitRule,
    main_files: Sequence[str],
) -> tuple[list[FoundAttempt], list[Notice]]:
    """Give each clone's work as its chosen commit has it, and notices for staff.

    `cutoffs` has the last moment at which each attempt is in time.
    """
    rows, told = [], dict[Notice, list[str]]()
    for attempt, cutoff in zip(attempts, cutoffs, strict=True):
        if attempt.clone:
            chooser = _Chooser(attempt, rule, cutoff, main_files)
            attempt = chooser.choose()
            for notice in chooser.notices:
                told.setdefault(notice, []).append(attempt.who.id)
        rows.append(attempt)
    return rows, [replace(e, cause=e.cause.format(some_of(ids))) for e, ids in told.items()]


class _Chooser:
    def __init__(
        self, attempt: FoundAttempt, rule: CommitRule, cutoff: datetime | None, mains: Sequence[str]
    ) -> None:
        self._attempt, self._rule, self._cutoff, self._mains = attempt, rule, cutoff, mains
        self.notices: list[Notice] = []  # {} stands for the students

    def choose(self) -> FoundAttempt:
        attempt = self._attempt
        assert attempt.clone is not None
        try:
            repository = Repository(attempt.clone)
        except Unreadable as fault:
            cause = f"The clone of {{}} {fault}, so its files were graded as they lie."
            self.notices.append(Notice(cause))
            return attempt
        try:
            if branch := repository.default_branch():
                return self._from_history(repository, branch)
            if repository.has_branches():
                raise Unreadable("has no default branch that can be told")
        except Unreadable as fault:
            return attempt.doubting(f"The repository {fault}.")
        attempt = replace(attempt, entries=()) if repository.is_bare else attempt
        return attempt.noting("The repository has no commits.")

    def _from_history(self, repository: Repository, branch: str) -> FoundAttempt:
        attempt, tag, history = self._attempt, self._rule.tag, repository.history(branch)
        what = f"`{branch.removeprefix('refs/heads/').removeprefix('refs/remotes/origin/')}`"
        doubts = list(self._unpublished(repository, branch, history))
        if tag and repository.resolve(f"refs/tags/{tag}"):
            commit, what = repository.history(f"refs/tags/{tag}")[0], f"the tag `{tag}`"
        else:
            doubts += [f"The repository has no tag `{tag}`."] if tag else []
            commit = self._in_time(repository, history)
            at, cutoff = history.index(commit), self._cutoff
            if at:
                what += f", without {plural(at, 'commit')} from after the deadline"
                cause = (
                    "Commits after the deadline were left out for {}. After an extension, grade "
                    "this source again."
                )
                self.notices.append(Notice(cause, Remedy.TAKE_LATE_COMMITS))
            if cutoff and commit.time <= cutoff < max(each.time for each in history[at:]):
                doubts.append("This commit is dated in time, but an earlier one is dated late.")
            if cutoff and repository.is_shallow and commit.time > cutoff and not self._rule.latest:
                doubts.append("The clone is shallow, so it lacks the work as of the deadline.")
        moment, clock = self._time_of(commit, commit == history[0], doubts)
        attempt = replace(attempt, entries=repository.entries(commit.hash), is_commit=True)
        attempt = attempt.changed(submitted_at=moment)
        attempt = attempt.noting(f"This is commit {commit.hash} of {what}. Its time is {clock}.")
        return attempt.doubting(" ".join(doubts))

    def _in_time(self, repository: Repository, history: list[Commit]) -> Commit:
        """Where nothing but the starter code was there in time, the work is late and not absent."""
        if self._cutoff is None or self._rule.latest:
            return history[0]
        commit = next((each for each in history if each.time <= self._cutoff), history[0])
        starter = {name for data in self._rule.starter.values() for name in _hashes(data)}
        has_work = commit == history[0] or any(
            names.is_code(path, self._mains) and blob not in starter and entry.size
            for path, (blob, entry) in repository.tree(commit.hash).items()
        )
        return commit if has_work else history[0]

    def _time_of(self, commit: Commit, is_newest: bool, doubts: list[str]) -> tuple[datetime, str]:
        """The platform's time is that of the last push, so it says nothing of an earlier commit."""
        if (pushed := self._attempt.who.submitted_at) is not None:
            pushed = pushed.replace(tzinfo=pushed.tzinfo or self._rule.zone)
            if is_newest or self._cutoff is None or pushed <= self._cutoff:
                if self._cutoff and commit.time > max(pushed + _CLOCK_SLACK, self._cutoff):
                    doubts.append("The commit is dated late, though the roster's time is earlier.")
                return pushed, "the one that GitHub Classroom or the roster gives"
        if self._cutoff:
            cause = (
                "Lateness goes by commit dates, which can be forged, for {}. Classroom's "
                "grades.csv, given as the roster, has the time of each last push."
            )
            self.notices.append(Notice(cause))
        return commit.time, "the commit's own date"

    def _unpublished(
        self, repository: Repository, branch: str, history: list[Commit]
    ) -> Iterator[str]:
        """A folder that a student handed in may hold more than its default branch does."""
        if repository.is_bare:
            return
        local = repository.resolve(branch.replace("remotes/origin", "heads"))
        if local and local not in (each.hash for each in history):
            yield "The clone has commits that were never pushed, and they were not graded."
        head = repository.resolve("HEAD") or history[0].hash
        committed = {blob for blob, _ in repository.tree(head).values()}
        files = work.with_files(Submission(""), self._attempt.entries, self._mains).files
        changed = [
            f"`{path}`"
            for path, content in files.items()
            if names.is_main(path, self._mains) and not committed & _hashes(content)
        ]
        if changed:
            yield f"Changes to {some_of(changed)} were never committed, and were not graded."


def _hashes(content: bytes) -> set[str]:
    """What git may call a file, since on Windows it changes line ends."""
    forms = {content, content.replace(b"\r\n", b"\n")}
    return {hashlib.sha1(b"blob %d\0%s" % (len(each), each)).hexdigest() for each in forms}
