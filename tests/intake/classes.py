"""Taking a class into a gradebook as `grader grade` does, but without running any of its work."""

import functools
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from grader.course.changes.plans import Consent, commit
from grader.course.changes.regrades import Regrade, follow_kit
from grader.course.changes.uploads import Upload
from grader.course.grading.kits import settings_of, version_of
from grader.course.grading.scoring import inputs_of
from grader.course.outputs.lab import waiting_to_be_matched
from grader.course.store import Gradebook
from grader.course.students.lookup import strangers
from grader.course.tasks import batch
from grader.kit.lateness import lateness
from grader.kit.load import Kit, parse_rubric
from grader.kit.schema import Deadline

DUE, ZONE = "2027-02-05 23:59", "America/Chicago"
DEADLINE = f"deadline: {{due: {DUE}, timezone: {ZONE}}}"


@dataclass
class Taken:
    platform: str
    rows: dict  # each student's Submission, with its files, by their id in the lab
    students: dict  # the course's record of each, by the same
    addresses: dict  # for feedback on their work, by platform
    likely: dict  # for those who wait to be matched, the ids of the students whom they may be
    notices: str


@functools.cache
def kit_of(main, *lab_ids, more=""):
    settings = f"{{languages: {{python: {main}}}, points: 1, {more}}}"
    labs = "".join(f"  {each}: {settings}\n" for each in lab_ids)
    content = f"labs:\n{labs}".encode()
    return Kit(Path("/nowhere/rubric.yaml"), parse_rubric("rubric.yaml", content), content=content)


def days_late(taken, **rules):
    """How late each student's work is by DUE, with a `?` where that needs review."""
    deadline = Deadline(due=DUE, timezone=ZONE, **rules)
    found = {key: lateness(deadline, e) for key, e in taken.rows.items() if not e.missing}
    return {key: f"{late.days}?" if late.unknown else late.days for key, late in found.items()}


def open_lab(book, kit, lab_id):
    lab = settings_of(kit, lab_id)
    book.labs.add(lab.id, kit.path)
    follow_kit(book, kit, lab)
    return lab


def upload_of(book, kit, lab, source):
    with batch.open_source(source, kit, lab, book.out_dir) as reading:
        delivery = batch.deliver(book, lab, reading)
    return Upload(delivery, Regrade(lab.id, version_of(book, kit, lab)))


def take_into(book, kit, lab_id, source, roster=None, working_tree=True):
    lab = open_lab(book, kit, lab_id)
    upload = upload_of(book, kit, lab, batch.Source(source, roster, working_tree=working_tree))
    commit(book, upload, Consent("ana"))
    entries = sorted(book.enrolments.entries(lab.id), key=lambda each: each.id.casefold())
    inputs = [inputs_of(lab, each) for each in entries]
    notices = [*book.labs.notices(lab.id), *waiting_to_be_matched(book, lab.id)]
    return Taken(
        platform=upload.delivery.platform,
        rows={
            e.submission.id: replace(e.submission, files=book.blobs.files(e.work)) for e in inputs
        },
        students={each.id: book.students.get(each.student) for each in entries},
        addresses={
            e.id: {e.chosen.platform: e.chosen.address} if e.chosen else {} for e in entries
        },
        likely={e.ids.get(lab.id): [s.id for s in e.likely] for e in strangers(book)},
        notices="\n".join(map(str, notices)),
    )


def take_class(source, roster=None, main="a.py", lab_id="cards", more="", working_tree=True):
    with tempfile.TemporaryDirectory() as out, Gradebook(Path(out), create=True) as book:
        return take_into(
            book, kit_of(main, lab_id, more=more), lab_id, source, roster, working_tree
        )
