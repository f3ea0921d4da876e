"""The other tools, each run offline, once for each submission, in its quickest usual way."""

from __future__ import annotations

import json
import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

from cases import forty
from environments import VERSIONS, programs
from measure import Command, measure

_CHECKS = Path(__file__).parent / "checks"
_OTTER_TEST = """from otter.test_files import test_case

OK_FORMAT = False
name = "{name}"


@test_case(points=1)
def test_winner(ThirtyOne):
    assert ThirtyOne().findWinner({hands!r}) == {winner}
"""
_JAVA_STEPS = 'javac -d "$1" "$2/Driver.java" ThirtyOne.java && java -cp "$1" Driver "$2/games"'


class Rival(ABC):
    name: str

    @abstractmethod
    def command(self, work: Path, out: Path) -> Command:
        """Grade the file `work`, and leave the results in the empty folder `out`."""

    @abstractmethod
    def verdicts(self, out: Path) -> list[bool]:
        """Whether each case passed."""


class Check50(Rival):
    name = f"check50 {VERSIONS['check50']}"

    def __init__(self, folder: Path, cache: Path, language: str, jobs: int) -> None:
        self._program = programs(cache, "check50") / "check50"
        self._checks = _copy_checks(f"check50_{language}", folder)
        self._env = {"CHECK50_WORKERS": str(jobs)}  # its default would count unused cores too

    def command(self, work: Path, out: Path) -> Command:
        # --dev takes the checks from a folder, and implies --offline.
        options = ["--dev", "--log-level", "warning", "-o", "json", "--output-file", out / "json"]
        return Command([self._program, self._checks, *options], work.parent, (0, 1), self._env)

    def verdicts(self, out: Path) -> list[bool]:
        results = json.loads((out / "json").read_text())["results"]
        return [bool(each["passed"]) for each in results if each["name"].startswith("case_")]


class GradescopeUtils(Rival):
    name = f"gradescope-utils {VERSIONS['gradescope-utils']}"

    def __init__(self, folder: Path, cache: Path) -> None:
        self._python = programs(cache, "gradescope-utils") / "python"
        self._tests = _copy_checks("gradescope", folder) / "run_tests.py"

    def command(self, work: Path, out: Path) -> Command:
        return Command([self._python, self._tests, out / "results.json"], work.parent)

    def verdicts(self, out: Path) -> list[bool]:
        return _gradescope_verdicts(out)


class Otter(Rival):
    """`otter run`, which needs no Docker and so spares Otter the cost of a container."""

    name = f"Otter {VERSIONS['otter-grader']}"

    def __init__(self, folder: Path, cache: Path) -> None:
        self._program = programs(cache, "otter-grader") / "otter"
        self._env = {"PATH": f"{self._program.parent}:{os.environ['PATH']}"}
        self._autograder = folder / "autograder.zip"
        (folder / "tests").mkdir()
        for number, (hands, winner) in enumerate(forty()):
            name = f"case_{number:02d}"
            test = _OTTER_TEST.format(name=name, hands=hands, winner=winner)
            (folder / "tests" / f"{name}.py").write_text(test)
        measure([Command([self._program, "generate", "-o", self._autograder], folder)])

    def command(self, work: Path, out: Path) -> Command:
        options = ["--no-logo", "-a", self._autograder, "-o", out]
        return Command([self._program, "run", *options, work], out, env=self._env)

    def verdicts(self, out: Path) -> list[bool]:
        return _gradescope_verdicts(out)


class JavaLoop(Rival):
    """One `javac` and one `java` for all the cases of a submission."""

    name = "javac and java"

    def __init__(self, folder: Path) -> None:
        self._driver = _copy_checks("java_loop", folder)
        (self._driver / "games").write_text("".join(f"{','.join(h)}\n" for h, _ in forty()))

    def command(self, work: Path, out: Path) -> Command:
        steps = f'{_JAVA_STEPS} > "$1/answers"'
        return Command(["sh", "-c", steps, "sh", out, self._driver], work.parent, (0, 1))

    def verdicts(self, out: Path) -> list[bool]:
        if not (out / "answers").exists():  # it did not compile
            return [False] * len(forty())
        answers = (out / "answers").read_text().split()
        return [found == str(winner) for found, (_, winner) in zip(answers, forty(), strict=True)]


def _copy_checks(name: str, folder: Path) -> Path:
    copy = shutil.copytree(_CHECKS / name, folder / name)
    (copy / "cases.json").write_text(json.dumps(forty()))
    return copy


def _gradescope_verdicts(out: Path) -> list[bool]:
    tests = json.loads((out / "results.json").read_text())["tests"]
    cases = sorted((each for each in tests if "max_score" in each), key=lambda each: each["name"])
    return [each["score"] == each["max_score"] for each in cases]
