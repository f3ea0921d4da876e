"""This makes what students get: the zip, the page in it, and a template repository."""

from __future__ import annotations

import base64
import io
import posixpath
import re
import stat
import zipfile
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markupsafe import Markup
from ruamel.yaml import YAML

from grader.analysis.style import enabled_rules
from grader.analysis.style.guide import guide_of
from grader.authoring.filling import with_answers
from grader.authoring.leaks import find_leaks
from grader.authoring.solutions import (
    LAB_FOLDERS,
    files_of,
    insist_on_staff_kit,
    references,
    stale_stubs,
)
from grader.core.disk import write_whole
from grader.core.errors import KitError, UsageError
from grader.core.model import BUILD_CHECK, Check, CheckResult, Files, Outcome, Submission
from grader.core.text import decode, plural
from grader.course.exports.base import Export, zip_bytes
from grader.course.exports.wheel import build_wheel
from grader.engine.cases.reading import lab_cases
from grader.engine.style import enough_steps
from grader.engine.suites.staff_tests import LISTS_FILE
from grader.engine.workers.pool import Pool
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, STUBS_FOLDER, Kit
from grader.kit.schema import BUILD_CRITERION, FORMAT
from grader.kit.scoring import score
from grader.languages import language, language_of
from grader.reports.pages import render

PAGE_NAME = "handout.html"
_TEMPLATES = Path(__file__).with_name("templates")
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_MOST_EMBEDDED_BYTES = 2 * 2**20
_NO_DATE = (1980, 1, 1, 0, 0, 0)  # so that the same lab gives the same bytes


def write_handout(kit: Kit, lab: Lab, path: Path) -> Path:
    path = path / f"{lab.id}.zip" if path.is_dir() else path
    if path.exists() and not zipfile.is_zipfile(path):
        raise UsageError(f"{path} is there already and is no zip, so it was left alone.")
    if any(path.resolve().is_relative_to(kit.root / each) for each in LAB_FOLDERS):
        raise UsageError(f"{path} would become part of a lab. Name another place with --zip.")
    write_whole(path, _zipped(lab, checked_files(kit, lab)))
    return path


def checked_files(kit: Kit, lab: Lab) -> Files:
    insist_on_staff_kit(kit)
    files = handout_files(lab)
    with Pool(1, [kit.root]) as pool:  # raises KitError if a test grades the reference itself
        for work in list(references(lab).values())[:1]:
            outcome = pool.grade(lab, files_of(work)).result()
            failed = [r for r in outcome.checks if r.failure and r.verdict == "error"]
            for result in failed[:1]:
                said = result.failure.message if result.failure else ""
                raise KitError(f"{said}\nNo handout was made. `grader verify` says more.")
    return files


def handout_zip(lab: Lab) -> bytes:
    """Zip one folder in which `grader check` works. Raises KitError rather than pack a leak."""
    return _zipped(lab, handout_files(lab))


def _zipped(lab: Lab, files: Files) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{lab.folder}/{name}", _NO_DATE)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def handout_files(lab: Lab) -> Files:
    missing = {n: text.encode() for n, text in stale_stubs(lab).items() if n not in lab.template}
    lab = replace(lab, template={**lab.template, **missing})
    if leaks := find_leaks(lab):
        raise KitError("\n".join([*leaks, "No handout was made."]))
    lab = with_answers(lab)
    files = dict(lab.template)
    files.pop(readme_name(lab) or "", None)
    stubs = {f"{STUBS_FOLDER}/{name}": files[name] for name in files if _may_be_edited(lab, name)}
    if LISTS_FILE in files:
        stubs[f"{STUBS_FOLDER}/{LISTS_FILE}"] = files.pop(LISTS_FILE)
    context = {"course": lab.course, "title": lab.title, "body": Markup(handout_html(lab))}
    page = render("handout_page.html", context, _TEMPLATES)
    return files | stubs | {PAGE_NAME: page.encode(), RUBRIC_NAME: students_rubric(lab)}


def handout_html(lab: Lab) -> str:
    """Give the template's README and the marking table, for a page in the reports' design."""
    name = readme_name(lab)
    text = _from_markdown(decode(lab.template[name]), lab.template) if name else ""
    context = {
        "lab": lab,
        "text": Markup(text),
        "has_heading": "<h1>" in text,
        "tables": marking_tables(lab),
        "style_rules": style_rules(lab),
        "limits": lab.settings.limits,
        "deadline": lab.settings.deadline,
    }
    return render("handout_body.html", context, _TEMPLATES)


def readme_name(lab: Lab) -> str | None:
    return next((name for name in lab.template if name.lower() == "readme.md"), None)


def _may_be_edited(lab: Lab, name: str) -> bool:
    is_main = any(name in each.files for each in lab.languages.values())
    is_test = posixpath.basename(name).startswith(("test_", "conftest."))
    return is_main or (bool(language_of(name, headers=True)) and not is_test)


def _from_markdown(text: str, beside: Files) -> str:
    """Turn Markdown into HTML.

    Pictures go into the page itself, since the portal shows it away from the lab's files.
    """
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    blocks = markdown.parse(text)
    for cell in (block for block in blocks if block.type in ("th_open", "td_open")):
        # The portal's content policy allows no style attribute.
        cell.attrs = {"class": "number"} if "right" in str(cell.attrs.get("style")) else {}
    for image in (t for block in blocks for t in block.children or () if t.type == "image"):
        name = posixpath.normpath(unquote(str(image.attrs["src"])))
        kind = _IMAGES.get(posixpath.splitext(name)[1].lower())
        if kind and name in beside and len(beside[name]) <= _MOST_EMBEDDED_BYTES:
            encoded = base64.b64encode(beside[name]).decode()
            image.attrs["src"] = f"data:image/{kind};base64,{encoded}"
    return str(markdown.renderer.render(blocks, markdown.options, {}))


_STAFF_ONLY = {"seed", "portal"}
_HIDDEN_OF_SUITES = ("checks", "leave_out", "must_fail", "hint")


@dataclass(frozen=True)
class Row:
    title: str
    points: Fraction
    by_hand: bool = False


@dataclass(frozen=True)
class PartTable:
    title: str
    points: Fraction
    extra_credit: bool
    rows: tuple[Row, ...]


def marking_tables(lab: Lab) -> list[PartTable]:
    """Give each part's criteria with their points, as `grader check` counts them."""
    criterion = BUILD_CRITERION if BUILD_CRITERION in lab.settings.criteria else ""
    builds = CheckResult(Check(BUILD_CHECK, "", lab.first_part, criterion, public=True), "passed")
    promised = score(lab, Submission(""), Outcome(checks=(builds,)), public_only=True)
    style = [each for each in lab.settings.style.criteria().values() if each[1]]
    style_weight = sum(weight for _, weight in style)
    tables = []
    for part in promised.parts:
        style_points = lab.shared_points(part.id) * lab.settings.split.style / 100
        rows = [Row(each.title, each.possible, each.by_hand) for each in part.criteria]
        rows += [Row(title, style_points * weight / style_weight) for title, weight in style]
        counted = tuple(row for row in rows if row.points)
        tables.append(PartTable(part.title, part.points, part.extra_credit, counted))
    return tables


def style_rules(lab: Lab) -> list[str]:
    """Give what the style points are given for, since a lab's README seldom says."""
    style = lab.settings.style
    guides = [each for name in lab.languages if (each := guide_of(language(name).syntax))]
    if not guides or not lab.settings.split.style:
        return []
    sentences = {
        ("indentation", "depth"): f"Indent by {plural(style.indentation.spaces, 'space')} a level.",
        ("indentation", "tabs"): "Use no tabs.",
        ("comments", "header"): "Begin each file with a comment.",
        ("comments", "functions"): "Give each function a comment of your own.",
    }
    for guide in guides:
        for asked in enabled_rules(guide, style):
            sentences["guide", asked.key] = asked.asks.format(guide=style.guide)
    weights = style.criteria()
    found = []
    for (criterion, name), sentence in sentences.items():
        rule = style.rule(criterion, name)
        if weights[criterion][1] and rule.enabled and rule.weight and rule.cap:
            found.append(sentence)
    if found and style.earned_on_work:
        found.append(
            "Style is earned on work done: a file with next to no code earns little of it."
        )
    return found


def students_rubric(lab: Lab) -> bytes:
    """Give a rubric for this lab alone, written afresh so that it has no staff comments."""
    settings = lab.settings.model_dump(mode="json", exclude_unset=True, exclude=_STAFF_ONLY)
    settings["weights"] = {
        name: weight
        for name, weight in settings.get("weights", {}).items()
        if _is_public(lab, name)
    }
    for suite in settings.get("suites", {}).values():
        for key in _HIDDEN_OF_SUITES if suite.get("subject") or not suite.get("public") else ():
            suite.pop(key, None)
    if lab.settings.style.earned_on_work:  # students have no reference to measure
        settings.setdefault("style", {})["enough_steps"] = enough_steps(lab)
    rubric: dict[str, Any] = {"format": FORMAT, "audience": "students", "course": lab.course}
    rubric["labs"] = {lab.id: {key: value for key, value in settings.items() if value != {}}}
    yaml, stream = YAML(pure=True), io.BytesIO()
    stream.write(b"# How this lab is marked. `grader check` reads it; staff use their own copy.\n")
    yaml.dump(rubric, stream)
    return stream.getvalue()


def _is_public(lab: Lab, check_name: str) -> bool:
    family = check_name.rpartition("::")[2].partition("[")[0]
    if any(family == entry.name.partition("[")[0] for entry in lab_cases(lab.public())):
        return True
    defined = re.compile(rf"\bdef {re.escape(family)}\(")
    return any(
        defined.search(decode(data)) for name, data in lab.template.items() if name.endswith(".py")
    )


HOW_TO_UPLOAD = (
    "Unpack it into an empty repository, with the folders whose names start with a dot. Push it, "
    "tick Template repository in its settings, and choose it as the assignment's starter code."
)
_WORKFLOW = """\
# Runs the public checks on each push. Staff grade with their own copy of the tests.
name: Public checks
on: [push, workflow_dispatch]
permissions:
  contents: read
concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: true
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the grader
        run: |
          python3 -m venv "$RUNNER_TEMP/grader"
          "$RUNNER_TEMP/grader/bin/pip" install --quiet .github/grader/*.whl
      - name: Run the public checks
        run: |
          "$RUNNER_TEMP/grader/bin/grader" check --out "$RUNNER_TEMP/report"
      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: ${{ runner.temp }}/report
          retention-days: 14
"""


def template_repository(kit: Kit, lab: Lab) -> Export:
    """Give the files of a template repository. Raises KitError rather than pack a leak."""
    wheel_name, wheel = build_wheel()
    files = {
        **checked_files(kit, lab),
        f".github/grader/{wheel_name}": wheel,
        ".github/workflows/check.yml": _WORKFLOW.encode(),
        ".gitignore": b"grades/\n__pycache__/\n.venv/\n",
    }
    if readme := readme_name(lab):
        files["README.md"] = lab.template[readme]
    return Export(f"{lab.id}-classroom.zip", zip_bytes(dict(sorted(files.items()))), [])
