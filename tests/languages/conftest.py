import json
import sys
import textwrap

import pytest
import support

from grader.kit.load import load_kit

FILES = {"python": "lab.py", "c": "lab.c", "cpp": "lab.cpp", "java": "Lab.java"}
COMPILERS = {"python": sys.executable, "c": "gcc", "cpp": "g++", "java": "javac"}
NAMES = {"py": "python", "c": "c", "cpp": "cpp", "java": "java"}
LIMITS = {"cpu_seconds": 0.3, "sleep_seconds": 0.5, "memory_mb": 64, "output_kb": 32}


@pytest.fixture
def make_lab(tmp_path_factory):
    """A lab without a reference in the language under test, so that only the student is built."""

    def make(language, tests, functions=(), files=None, limits=None, others=None, **settings):
        support.need(COMPILERS[language])
        languages = {language: {"file": FILES[language], **settings}, **(others or {})}
        own = {"languages": languages, "points": 10, "functions": list(functions)}
        header = "import math\nimport pytest\nfrom grader import compare\n"
        header += "bugs = pytest.mark.check(criterion='bugs')\n"
        kit = {
            "rubric.yaml": json.dumps({"limits": LIMITS | (limits or {}), "labs": {"lab": own}}),
            "reference/lab/test_hidden.py": header + textwrap.dedent(tests),
        }
        folder = support.write(tmp_path_factory.mktemp("kit"), kit | (files or {}))
        return load_kit(folder / "rubric.yaml").lab("lab")

    return make


@pytest.fixture
def grade(shared_grader):
    """Give the failure of each check that did not pass and was not blocked."""

    def run(lab, work, grader=shared_grader):
        if isinstance(work, str):
            work = {next(iter(lab.languages.values())).file: work}
        files = {
            name: text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
            for name, text in work.items()
        }
        outcome = grader.grade(lab, files)
        assert (outcome.error, outcome.review) == ("", "")
        failures = {r.check.id: r.failure for r in outcome.checks if r.failure}
        if "builds" in failures:
            return {"builds": failures["builds"]}
        assert len(outcome.checks) > 1
        return failures

    return run


@pytest.fixture
def outcome_of(tmp_path_factory, shared_grader):
    """Grade work on a lab of cases that is made for its first file."""

    def run(work, cases="- {input: 3, output: 4}", kit=None, flags="", **settings):
        main = next(iter(work)).rpartition("/")[2]
        language = {NAMES[main.rpartition(".")[2]]: {"file": main, "flags": flags}}
        rubric = {"labs": {"lab": {"points": 10, "languages": language, **settings}}}
        files = {"rubric.yaml": json.dumps(rubric)}
        if cases:
            files["reference/lab/cases.yaml"] = cases
        folder = support.write(tmp_path_factory.mktemp("kit"), files | (kit or {}))
        lab = load_kit(folder / "rubric.yaml").lab("lab")
        outcome = shared_grader.grade(lab, {name: text.encode() for name, text in work.items()})
        assert outcome.error == ""
        return outcome

    return run
