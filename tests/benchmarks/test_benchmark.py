"""The benchmark's own foundations: its class of students, and its count of CPU time."""

import importlib
import subprocess
import sys

import pytest
import support

BENCHMARKS = support.ROOT / "benchmarks"


@pytest.fixture
def load(monkeypatch):
    """Import the benchmark's modules, and forget them: a lab has a `table` of its own."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    before = set(sys.modules)
    yield importlib.import_module
    for path in BENCHMARKS.glob("*.py"):
        if path.stem not in before:
            sys.modules.pop(path.stem, None)


def passes(code, cases):
    names = {"__name__": "thirty_one"}
    try:
        exec(code, names)
        return all(names["ThirtyOne"]().findWinner(hands) == winner for hands, winner in cases)
    except (SyntaxError, AttributeError, ValueError):
        return False


def test_right_programs_pass_the_forty_cases_and_wrong_ones_do_not(load):
    cases = load("cases").forty()
    assert len(cases) == 40
    assert passes(support.SOLUTION, cases)
    for student in load("students").students("python", 600):
        assert passes(student.code, cases) == (not student.slip), student.code


@pytest.mark.parametrize("language", ["python", "cpp", "java"])
def test_a_class_is_varied_and_the_same_every_time(load, language):
    module = load("students")
    students = list(module.students(language, 100))
    assert students[:30] == list(module.students(language, 30))
    assert len({student.code for student in students}) == 100
    assert all(30 <= len(student.code.splitlines()) <= 60 for student in students)
    assert sum(bool(student.slip) for student in students) == 40
    assert {student.slip for student in students} == {"", *module.SLIPS}
    lines = [line.strip() for student in students for line in student.code.splitlines()]
    worded = [line for line in lines if len(line) > 2]
    assert len(set(worded)) > 0.7 * len(worded)


def test_one_verdict_that_differs_fails_the_run(load):
    bench = load("bench")
    bench.insist_on_agreement("rival", {"s1": [True, False]}, {"s1": [True, False]})
    with pytest.raises(bench.BenchmarkError, match="verdicts on s1 differ"):
        bench.insist_on_agreement("rival", {"s1": [True, False]}, {"s1": [False, True]})


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")
def test_the_cpu_time_of_an_orphan_is_counted():
    orphan = "import os, time\nif os.fork(): os._exit(0)\nwhile time.process_time() < 0.3: pass"
    # In a process of its own, since measuring adopts orphans and waits for every child.
    script = (
        "import sys; from measure import Command, measure\n"
        f"print(measure([Command([sys.executable, '-c', {orphan!r}], '.')]).cpu)"
    )
    counted = subprocess.check_output([sys.executable, "-c", script], cwd=BENCHMARKS, timeout=120)
    assert float(counted) >= 0.3


def test_every_row_has_its_place_in_the_manual_and_rewrites_only_that(load, tmp_path):
    page, table = load("page"), load("table")
    copy = tmp_path / "performance.md"
    copy.write_bytes(page.PAGE.read_bytes())
    figures = [table.Line("Work", "1 ms", "Peer: 3 ms", [2, 3, 4], (), table.Target(9))]
    for row in load("rows").ROWS:
        page.update(copy, row, figures)
    old, new = (each.read_text(encoding="utf-8").splitlines() for each in (page.PAGE, copy))
    assert [each for each in new if "<!--" not in each] == [e for e in old if "<!--" not in e]
    assert sorted(each for each in new if "<!--" in each) == [
        f"| Work | 1 ms | Peer: 3 ms | 3.00× (2.00–4.00) the speed <!-- {row} --> |"
        for row in sorted(load("rows").ROWS)
    ]
