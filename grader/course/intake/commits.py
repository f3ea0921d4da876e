"""This module chooses the commit that is graded, and the time that its lateness goes by."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone, tzinfo

from grader.core.model import Files, Statement, Submission
from grader.core.text import plural
from grader.course.intake.entries import MB, Allowance, Unreadable, is_code, is_main
from grader.course.intake.repositories import Commit, NoHistory, Repository
from grader.course.intake.work import FoundAttempt, SubmittedCommit, with_files
from grader.course.values.notices import Notice, Remedy, some_of

# For all the clones in an archive, whose histories must be on the disk for git to read them.
MAX_UNPACKED_FILES = 1_000_000
MAX_UNPACKED_BYTES = 1024 * MB
_CLOCK_SLACK = timedelta(minutes=5)  # between a student's clock and the platform's
# In each, {} stands for the students.
_NO_HISTORY = Notice("The clone of {} came without its history, so its files were graded.")
_LEFT_OUT = Notice(
    "Commits after the deadline were left out for {}. After an extension, grade this source again.",
    Remedy.TAKE_LATE_COMMITS,
)
_FORGEABLE = Notice(
    "Lateness goes by commit dates, which can be forged, for {}. To go by the host's clock, give "
    "a roster whose `submitted at` column has the time of each last push."
)


@dataclass(frozen=True)
class CommitRule:
    main_files: Sequence[str]
    tag: str = ""
    latest: bool = False  # the newest commit, however late
    zone: tzinfo = timezone.utc  # of a time that names none
    starter: Files = field(default_factory=dict)


def at_commits(
    attempts: Sequence[FoundAttempt], cutoffs: Sequence[datetime | None], rule: CommitRule
) -> tuple[list[FoundAttempt], list[Notice]]:
    """Give each clone's work as its chosen commit has it, and notices for staff.

    `cutoffs` has the last moment at which each attempt is in time.
    """
    unpacking = Allowance(MAX_UNPACKED_FILES, MAX_UNPACKED_BYTES)
    chosen = []
    students: dict[Notice, list[str]] = defaultdict(list)
    for attempt, cutoff in zip(attempts, cutoffs, strict=True):
        attempt, notices = _at_commit(attempt, cutoff, rule, unpacking)
        chosen.append(attempt)
        for notice in notices:
            students[notice].append(attempt.who.id)
    told = [replace(each, cause=each.cause.format(some_of(ids))) for each, ids in students.items()]
    return chosen, told


def _at_commit(
    attempt: FoundAttempt, cutoff: datetime | None, rule: CommitRule, unpacking: Allowance
) -> tuple[FoundAttempt, list[Notice]]:
    if attempt.clone is None:
        return attempt, []
    try:
        repository = Repository(attempt.clone, unpacking)
        if branch := repository.default_branch():
            chooser = _Chooser(attempt, repository, branch, cutoff, rule)
            return chooser.choose(), chooser.notices
        if repository.has_commits():
            raise Unreadable("has no default branch that can be told")
    except NoHistory as fault:
        if rule.tag or (cutoff and attempt.who.submitted_at is None):
            return attempt.doubting(f"The repository {fault}, so no commit could be chosen."), []
        return attempt, [_NO_HISTORY]
    except Unreadable as fault:
        return attempt.doubting(f"The repository {fault}."), []
    if repository.is_bare:
        attempt = replace(attempt, entries=())
    return attempt.noting("The repository has no commits."), []


class _Chooser:
    """This chooses among the commits of one repository, and gathers the reasons for doubt."""

    def __init__(
        self,
        attempt: FoundAttempt,
        repository: Repository,
        branch: str,
        cutoff: datetime | None,
        rule: CommitRule,
    ) -> None:
        self._attempt, self._repository, self._branch = attempt, repository, branch
        self._cutoff, self._rule = cutoff, rule
        self._history = repository.history(branch)
        self._doubts: list[str] = []
        self.notices: list[Notice] = []

    def choose(self) -> FoundAttempt:
        attempt = self._attempt
        self._doubt_unpublished_work()
        commit, what = self._by_tag() or self._by_date()
        if attempt.commits and not self._rule.tag:
            submitted = self._as_submitted(commit)
            if submitted != commit:
                commit, what = submitted, "the platform's list of attempts"
        moment, clock = self._time_of(commit)
        attempt = replace(attempt, entries=self._repository.entries(commit.hash), is_commit=True)
        attempt = attempt.changed(submitted_at=moment, statement=self._statement_on(commit))
        attempt = attempt.noting(f"This is commit {commit.hash} of {what}. Its time is {clock}.")
        return attempt.doubting(" ".join(self._doubts))

    def _by_tag(self) -> tuple[Commit, str] | None:
        tag = self._rule.tag
        if not tag:
            return None
        if not self._repository.resolve(f"refs/tags/{tag}"):
            self._doubts.append(f"The repository has no tag `{tag}`.")
            return None
        return self._repository.history(f"refs/tags/{tag}")[0], f"the tag `{tag}`"

    def _by_date(self) -> tuple[Commit, str]:
        """Choose the last commit in time. If that holds no work, the work is late, not absent."""
        history, cutoff = self._history, self._cutoff
        branch = self._branch.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
        at, what = 0, f"`{branch}`"
        if cutoff is None:
            return history[0], what
        if not self._rule.latest:
            at = next((at for at, each in enumerate(history) if each.time <= cutoff), 0)
            if at and not self._work_in(history[at]):
                at = 0
            if self._repository.is_shallow and history[at].time > cutoff:
                self._doubts.append(
                    "The clone is shallow, so it lacks the work as of the deadline."
                )
        if at:
            what += f", without {plural(at, 'commit')} from after the deadline"
            self.notices.append(_LEFT_OUT)
        if history[at].time <= cutoff < max(each.time for each in history[at:]):
            self._doubts.append("This commit is dated in time, but an earlier one is dated late.")
        return history[at], what

    def _as_submitted(self, ours: Commit) -> Commit:
        """Take the commit that the platform has as the attempt. If ours is other work, ask."""
        cutoff = None if self._rule.latest else self._cutoff
        in_time = [each for each in self._attempt.commits if not cutoff or each.time <= cutoff]
        # A sheet may list only the last attempt, but the platform has tagged the earlier ones.
        if cutoff and not in_time and ours.time <= cutoff and self._repository.is_tagged(ours):
            return ours
        submitted = (in_time or self._attempt.commits)[0]
        theirs = self._repository.find(submitted.name)
        if theirs is None:
            self._doubts.append(
                f"The platform lists the attempt `{submitted.name}`, which the clone lacks. "
                "Clone it again."
            )
            return ours
        if self._work_in(theirs) != self._work_in(ours):
            self._doubts.append(
                f"This is the attempt that the platform lists, but commit {ours.hash[:7]} holds "
                "other code. That was never submitted, or the platform's sheet is out of date."
            )
        return theirs

    def _record_of(self, commit: Commit) -> SubmittedCommit | None:
        """Find the platform's first record of a commit."""
        for each in reversed(self._attempt.commits):
            is_tag = bool(self._repository.resolve(f"refs/tags/{each.name}"))
            if is_tag and self._repository.find(each.name) == commit:
                return each
            if not is_tag and commit.hash.startswith(each.name):
                return each
        return None

    def _statement_on(self, commit: Commit) -> Statement | None:
        record = self._record_of(commit)
        if record is None:
            return None
        cutoff, seen = self._cutoff, record.recorded_at
        if cutoff and seen and commit.time <= cutoff < seen - _CLOCK_SLACK:
            self._doubts.append(
                "This commit is dated in time, but the platform first saw it after the deadline."
            )
        return Statement(is_late=record.is_late)

    def _time_of(self, commit: Commit) -> tuple[datetime, str]:
        """Give the commit's time, and whose it is. A last push says nothing of earlier commits."""
        pushed, cutoff = self._attempt.who.submitted_at, self._cutoff
        if pushed is not None and not self._attempt.commits:
            pushed = pushed.replace(tzinfo=pushed.tzinfo or self._rule.zone)
            if commit == self._history[0] or cutoff is None or pushed <= cutoff:
                if cutoff and commit.time > max(pushed + _CLOCK_SLACK, cutoff):
                    doubt = "The commit is dated late, though the roster's time is earlier."
                    self._doubts.append(doubt)
                return pushed, "the one that the roster gives"
        if cutoff:
            self.notices.append(_FORGEABLE)
        return commit.time, "the commit's own date"

    def _work_in(self, commit: Commit) -> set[tuple[str, str]]:
        """Give the path and hash of each file of code that is not the starter code."""
        starter = {name for data in self._rule.starter.values() for name in _hashes(data)}
        return {
            (path, blob)
            for path, (blob, entry) in self._repository.tree(commit.hash).items()
            if is_code(path, self._rule.main_files) and blob not in starter and entry.size
        }

    def _doubt_unpublished_work(self) -> None:
        """Look for work that a student's folder holds, and its default branch does not."""
        repository, mains = self._repository, self._rule.main_files
        if repository.is_bare:
            return
        local = repository.resolve(self._branch.replace("remotes/origin", "heads"))
        if local and local not in (each.hash for each in self._history):
            doubt = "The clone has commits that were never pushed, and they were not graded."
            self._doubts.append(doubt)
        head = repository.resolve("HEAD") or self._history[0].hash
        committed = {blob for blob, _ in repository.tree(head).values()}
        files = with_files(Submission(""), self._attempt.entries, mains).files
        changed = [
            f"`{path}`"
            for path, content in files.items()
            if is_main(path, mains) and not committed & _hashes(content)
        ]
        if changed:
            doubt = f"Changes to {some_of(changed)} were never committed, and were not graded."
            self._doubts.append(doubt)


def _hashes(content: bytes) -> set[str]:
    """Give what git may call a file. It has two hash functions, and may change line ends."""
    forms = {content, content.replace(b"\r\n", b"\n")}
    blobs = [b"blob %d\0%s" % (len(each), each) for each in forms]
    return {hashlib.new(name, blob).hexdigest() for name in ("sha1", "sha256") for blob in blobs}
