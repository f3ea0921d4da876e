import itertools

import pytest
import support

from grader.authoring.verifying.reference_runs import Workers
from grader.authoring.verifying.verify import verify
from grader.engine.pipeline import Grader
from grader.engine.workers.pool import Pool
from grader.kit.load import open_kit

RUBRIC = """
labs:
  lab:
    points: 10
    languages: {python: lab.py}
    split: {style: 0}
    criteria: {works: {}}
"""


@pytest.fixture
def make_lab(tmp_path):
    """Files under `public/` go in the template, and the others in reference/lab/."""
    numbers = itertools.count()

    def make(files, rubric=""):
        laid_out = {"rubric.yaml": RUBRIC + "".join(f"    {x}\n" for x in rubric.splitlines())}
        for name, content in files.items():
            home = "student_template/lab/" if name.startswith("public/") else "reference/lab/"
            laid_out[home + name.removeprefix("public/")] = content
        make.root = support.write(tmp_path / f"kit{next(numbers)}", laid_out)
        return open_kit(make.root).lab("lab")

    return make


@pytest.fixture(scope="session")
def grader():
    with Grader() as one:
        yield one


@pytest.fixture
def grade(grader):
    """The results of the tests, by id, for a program that is the reference unless given."""

    def results(lab, program=None):
        code = lab.reference["lab.py"] if program is None else program.encode()
        outcome = grader.grade(lab, {"lab.py": code})
        assert not outcome.error
        return {each.check.id: each for each in outcome.checks[1:]}

    return results


@pytest.fixture(scope="session")
def workers():
    with Pool(1) as main, Pool(1) as other:
        yield Workers(main, other)


@pytest.fixture
def remarks(workers):
    """What verify says at one level, a remark an item."""

    def said(lab, level="FAULT", mutate=False):
        return [str(each) for each in verify(lab, workers, None, mutate) if each.level == level]

    return said
