"""This module grades the one submission under Gradescope's root folder, for `run_autograder`."""

from __future__ import annotations

import json
import sys
import time
import traceback
from datetime import datetime
from pathlib import Path
from typing import Any

from grader.core.disk import write_whole
from grader.core.errors import GraderError
from grader.core.model import Grade, Lateness, Mark, Outcome, Submission
from grader.course.intake.work import read_work
from grader.course.platforms.gradescope.results import Json, placeholder, results
from grader.kit.dates import parse_time
from grader.kit.lab import Lab
from grader.kit.lateness import lateness
from grader.kit.load import RUBRIC_NAME, load_kit
from grader.kit.scoring import score

_METADATA = "submission_metadata.json"


def main(root: Path) -> None:
    started = time.monotonic()
    try:
        document = _grade(root)
    except Exception as error:  # whatever it was, there must be results
        traceback.print_exc()
        document = placeholder(str(error) if isinstance(error, GraderError) else repr(error))
    document["execution_time"] = round(time.monotonic() - started, 1)
    if document["extra_data"]["status"] == "error":  # only staff see this output
        print(*(test["output"] for test in document["tests"]), sep="\n", file=sys.stderr)
    write_whole(root / "results" / "results.json", json.dumps(document, indent=1))


def _grade(root: Path) -> Json:
    settings = json.loads((root / "source" / "settings.json").read_bytes())
    lab = load_kit(root / "source" / "kit" / RUBRIC_NAME).lab(settings["lab"])
    submission = read_work(root / "submission")
    outcome = _run(root, lab, submission, settings["accept_risk"])
    late = late_by_metadata(lab, root / _METADATA)
    # Staff give these points on Gradescope, as questions of their own.
    by_hand = [name for name, each in lab.settings.criteria.items() if each.by_hand]
    marks = tuple(Mark("criterion", target=name) for name in by_hand)
    whole = score(lab, submission, outcome, marks, late)
    early = outcome.before_release()
    public = Grade(submission, early, score(lab, submission, early, (), late, public_only=True))
    return results(lab, Grade(submission, outcome, whole, marks), public, settings["hidden"])


def _run(root: Path, lab: Lab, submission: Submission, accept_risk: bool) -> Outcome:
    from grader.engine.workers.pool import Pool

    if not submission.files:
        return Outcome(attempted=False, review="No files were found in this submission.")
    private = [root / name for name in ("source", "results", "submission", _METADATA)]
    with Pool(1, private, accept_risk) as pool:
        pool.check_isolation()
        outcome = pool.grade(lab, submission.files).result()
        return pool.grade(lab, submission.files).result() if outcome.doubtful else outcome


def late_by_metadata(lab: Lab, path: Path) -> Lateness:
    """Work out lateness by when the work was handed in, since a regrade runs later."""
    if lab.settings.deadline is None:
        return Lateness()
    try:
        facts = json.loads(path.read_bytes())
    except (OSError, ValueError):
        facts = None
    handed_in = _time(facts, "created_at")
    if handed_in is None:
        return Lateness(note=f"{_METADATA} does not say when this was handed in.", unknown=True)
    # An extension shows as a user's own due date.
    due = _time(facts, "assignment", "due_date")
    own = [_time(user, "assignment", "due_date") for user in facts.get("users") or ()]
    later = sorted(each for each in own if each and due and each > due)
    marks = [Mark("extension", until=each) for each in later]
    return lateness(lab.settings.deadline, Submission("", submitted_at=handed_in), marks)


def _time(facts: Any, *keys: str) -> datetime | None:
    for key in keys:
        facts = facts.get(key) if isinstance(facts, dict) else None
    return parse_time(facts) if isinstance(facts, str) else None


if __name__ == "__main__":
    main(Path(sys.argv[1]))
