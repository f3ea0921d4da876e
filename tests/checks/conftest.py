import textwrap

import pytest
import support

from grader.kit.load import load_kit

RUBRIC = """
limits: {{cpu_seconds: 0.3, sleep_seconds: 0.3, memory_mb: 64, output_kb: 32}}
labs:
  lab: {{languages: {{python: lab.py}}, points: 10, {settings}}}
"""


@pytest.fixture
def make_lab(tmp_path):
    def make(tests, reference, settings="", **more):
        header = "import math\nimport pytest\nfrom grader import compare, needs_review\n"
        files = {
            "rubric.yaml": RUBRIC.format(settings=settings),
            "reference/lab/lab.py": reference,
            "reference/lab/test_hidden.py": header + textwrap.dedent(tests),
        }
        support.write(
            tmp_path, files | {name.replace("__", "/"): text for name, text in more.items()}
        )
        return load_kit(tmp_path / "rubric.yaml").lab("lab")

    return make


@pytest.fixture
def run_lab(make_lab, shared_grader):
    """Grade code on a lab; give each check's failure, or None."""

    def run(tests, reference, student=None, settings=""):
        lab = make_lab(tests, reference, settings)
        files = {"lab.py": textwrap.dedent(student or reference).encode()}
        outcome = shared_grader.grade(lab, files)
        assert outcome.error == ""
        return {result.check.id: result.failure for result in outcome.checks}

    return run
