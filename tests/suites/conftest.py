import textwrap

import pytest
import support

from grader.core.model import Submission
from grader.kit.load import load_kit
from grader.kit.scoring import score


class Graded:
    def __init__(self, lab, outcome):
        assert outcome.error == ""
        self.lab, self.outcome, self.score = lab, outcome, score(lab, Submission(""), outcome)
        self.results = {each.check.id.split("::", 1)[-1]: each for each in outcome.checks}

    def __getitem__(self, name):
        (found,) = (each for key, each in self.results.items() if key.endswith(name))
        return found

    @property
    def unpassed(self):
        """The last word of each such check's name, and its verdict."""
        return {
            name.replace("::", ".").rpartition(".")[2]: each.verdict
            for name, each in self.results.items()
            if each.verdict != "passed"
        }


class SuiteLab:
    def __init__(self, folder, grader, language, suite, files, settings=""):
        rubric = f"""
            split: {{correctness: 100}}
            criteria: {{works: {{}}}}
            labs:
              lab: {{points: 12, languages: {{{language}}}, suites: {{s: {{{suite}}}}}, {settings}}}
        """
        placed = {
            name if "lab/" in name else f"reference/lab/{name}": t for name, t in files.items()
        }
        support.write(folder, {"rubric.yaml": rubric, **placed})
        self.folder, self._grader = folder, grader
        self.lab = load_kit(folder / "rubric.yaml").lab("lab")
        self.main = next(iter(self.lab.languages.values())).file

    def lay_out(self, folder, old="", new=""):
        """Write the course's folder with one change to the reference, for a plain run."""
        files = {**self.lab.template, **self.lab.reference}
        assert old.encode() in files[self.main]
        files[self.main] = files[self.main].replace(old.encode(), new.encode(), 1)
        return support.write(folder, files)

    def grade(self, old="", new="", *, end="", **others):
        """The reference with one change. In the names of `others`, `__` stands for a dot."""
        text = self.lab.reference[self.main].decode()
        assert old in text
        files = {self.main: text.replace(old, new, 1) + textwrap.dedent(end)}
        files |= {name.replace("__", "."): textwrap.dedent(t) for name, t in others.items()}
        encoded = {name: each.encode() for name, each in files.items()}
        return Graded(self.lab, self._grader.grade(self.lab, encoded))


@pytest.fixture(scope="session")
def suite_lab(tmp_path_factory, shared_grader):
    return lambda *given: SuiteLab(tmp_path_factory.mktemp("suite"), shared_grader, *given)
