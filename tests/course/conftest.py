"""A small kit, and a class of it that has been graded once."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import support

from grader.app.cli import main

RUBRIC = """
    split: {correctness: 100, style: 0}
    criteria:
      works: {weight: 1}
    labs:
      double:
        languages: {python: double.py}
        functions: [double]
        points: 100
        deadline:
          due: 2027-02-05 23:59
          timezone: America/Chicago
"""
TESTS = '''
    def test_positive(student):
      """Doubles a positive number."""
      assert student.double(3) == 6


    def test_negative(student):
      """Doubles a negative number."""
      assert student.double(-3) == -6
'''
RIGHT = "def double(n):\n  return 2 * n\n"
HALF_RIGHT = "def double(n):\n  return 2 * abs(n)\n"
KIT = {
    "rubric.yaml": RUBRIC,
    "reference/double/double.py": RIGHT,
    "reference/double/test_double.py": TESTS,
    "student_template/double/double.py": "def double(n):\n  pass\n",
}
CLASS = {
    "class/ada/double.py": RIGHT,
    "class/bo/double.py": HALF_RIGHT,
    "class/cy/double.py": HALF_RIGHT,
    "class/di/double.py": "# Di\n" + HALF_RIGHT,
    "roster.csv": "id,name\nada,Ada Quill\nbo,Bo Núñez\ncy,Sam Lee\ndi,Sam Lee\neve,Eve Park\n",
}


class Course:
    """A TA's folder. `run` calls the command line in this process, which is much quicker."""

    right, half_right, tests = RIGHT, HALF_RIGHT, TESTS

    def __init__(self, folder, capsys):
        self.folder = folder
        self.lab_dir = folder / "grades/double"
        self._capsys = capsys

    def run(self, *args, expect=0):
        code = main([str(each) for each in args])
        said = "".join(self._capsys.readouterr())
        assert code == expect, said
        return said

    def write(self, files):
        support.write(self.folder, files)

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text
        (self.folder / name).write_text(text.replace(old, new), encoding="utf-8")

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def rows(self):
        return support.grades(self.lab_dir)

    def scores(self):
        return {name: row["score"] or row["status"] for name, row in self.rows().items()}

    def sql(self, query):
        path = self.folder / "grades/gradebook.sqlite"
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            return connection.execute(query).fetchall()


@pytest.fixture(scope="session")
def graded_folder(tmp_path_factory):
    folder = support.write(tmp_path_factory.mktemp("graded"), KIT | CLASS)
    support.grader("grade", "class", "--roster", "roster.csv", "--jobs", 1, cwd=folder)
    return folder


@pytest.fixture
def course(graded_folder, tmp_path, monkeypatch, capsys):
    """The class, graded, in a folder that has been moved since."""
    folder = shutil.copytree(graded_folder, tmp_path / "course")
    monkeypatch.chdir(folder)
    return Course(folder, capsys)


@pytest.fixture
def fresh(tmp_path, monkeypatch, capsys):
    """The kit alone."""
    folder = support.write(tmp_path / "course", KIT)
    monkeypatch.chdir(folder)
    return Course(folder, capsys)
