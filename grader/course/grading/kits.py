"""This module finds the kit of a gradebook's labs, and the version that their grades rest on.

The kit on disk may be newer. It comes into force through a change, like all that can move a score.
"""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

import grader
from grader.core.errors import UsageError
from grader.core.text import fold
from grader.course.store import Gradebook
from grader.course.store.book import KitVersion
from grader.course.store.database import damaged
from grader.course.values.notices import some_of
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, Kit, open_kit, parse_rubric, suggest
from grader.kit.schema import Rubric

_MOST_RUBRICS_HELD = 32
_rubrics: dict[str, Rubric] = {}  # by digest, since reading one takes a twentieth of a second
_rules: dict[tuple[str, KitVersion], Rules] = {}


@dataclass(frozen=True)
class Rules:
    """A lab's grades are worked out by these rules."""

    lab: Lab  # its settings, without its files
    tests: str  # the fingerprint that it had with them

    @functools.cached_property
    def stamp(self) -> str:
        """Give a digest that changes whenever the same work and marks could get another score."""
        lab = self.lab
        facts = (code_stamp(), lab.course, lab.slip_days, lab.settings.model_dump_json())
        return hashlib.sha256(repr(facts).encode("utf-8", "replace")).hexdigest()


def version_of(book: Gradebook, kit: Kit, lab: Lab) -> KitVersion:
    """Store a kit's rubric, and name this version of one of its labs."""
    return KitVersion(store_rubric(book, kit), lab.fingerprint)


def store_rubric(book: Gradebook, kit: Kit) -> str:
    digest = book.blobs.add(kit.content)
    _remember(digest, kit.rubric)
    return digest


def stored_rubric(book: Gradebook, digest: str) -> Rubric:
    rubric = _rubrics.get(digest)
    if rubric is None:
        content = book.blobs.get(digest)
        if content is None:
            raise damaged(book.path, "a rubric is not in it")
        rubric = parse_rubric(f"the {RUBRIC_NAME} in {book.path}", content)
        _remember(digest, rubric)
    return rubric


def rules_in_force(book: Gradebook, lab_id: str) -> Rules:
    version = book.labs.version(lab_id)
    assert version is not None, "a lab's kit comes into force before anything else is done with it"
    rules = _rules.get((lab_id, version))
    if rules is None:
        kit = Kit(Path(RUBRIC_NAME), stored_rubric(book, version.rubric))
        rules = _rules[lab_id, version] = Rules(settings_of(kit, lab_id), version.tests)
    return rules


def lab_in_force(book: Gradebook, lab_id: str) -> Lab:
    return rules_in_force(book, lab_id).lab


def graded_kit(book: Gradebook, lab_id: str | None, rubric: Path | None) -> tuple[Kit, Lab]:
    """Read a lab that has been graded, from the rubric that was used unless another is named."""
    chosen = graded_lab_id(book, lab_id)
    kit = open_kit(rubric or book.labs.rubric(chosen))
    return kit, kit.lab(kit.lab_id(chosen))


def graded_lab_id(book: Gradebook, lab_id: str | None) -> str:
    known = book.labs.ids()
    if not known:
        raise UsageError(f"{book.path} holds no class yet. Run `grader grade SOURCE` first.")
    fitting = [each for each in known if lab_id is None or fold(each) == fold(lab_id)]
    if lab_id is not None and not fitting:
        raise UsageError(f"{book.path} has no grades for `{lab_id}`. {suggest(lab_id, known)}")
    if len(fitting) > 1:  # the portal opens every lab of a kit, long before most have work
        fitting = [each for each in fitting if book.enrolments.has_work(each)] or fitting
    if len(fitting) > 1:
        raise UsageError(f"Which lab is meant? Add --lab with one of: {', '.join(known)}.")
    return fitting[0]


def term_kit(book: Gradebook, rubric: Path | None) -> Kit:
    """Read the rubric that the labs were graded by, unless another is named."""
    used = sorted(set(filter(None, map(book.labs.rubric, book.labs.ids()))))
    if rubric is None and len(used) > 1:
        raise UsageError(
            f"The labs were graded by different rubrics: {some_of([str(each) for each in used])}. "
            "Name one that has them all with --rubric FILE."
        )
    return open_kit(rubric or next(iter(used), None))


def settings_of(kit: Kit, lab_id: str) -> Lab:
    """Give a kit's lab without reading its files."""
    rubric = kit.rubric
    return Lab(lab_id, rubric.course, kit.settings(lab_id), {}, {}, {}, rubric.term.slip_days)


@functools.cache
def code_stamp() -> str:
    """Sum up the grader's own code that scores and draws."""
    package = Path(grader.__file__).parent
    summed = hashlib.sha256()
    folders = ("", "core", "course/grading", "kit", "reports", "reports/templates")
    for path in sorted(each for folder in folders for each in (package / folder).glob("*.*")):
        summed.update(path.read_bytes())
    return summed.hexdigest()


def _remember(digest: str, rubric: Rubric) -> None:
    if len(_rubrics) >= _MOST_RUBRICS_HELD:
        _rubrics.clear()
        _rules.clear()
    _rubrics[digest] = rubric
