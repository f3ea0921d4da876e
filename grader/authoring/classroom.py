"""A template repository for GitHub: the handout, and a workflow that runs the public checks."""

from __future__ import annotations

from grader.authoring.handout import checked_files, readme_name
from grader.course.exports.base import Export, zip_bytes
from grader.course.exports.wheel import build_wheel
from grader.kit.lab import Lab
from grader.kit.load import Kit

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


def template(kit: Kit, lab: Lab) -> Export:
    """Raises KitError rather than pack a leak."""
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
