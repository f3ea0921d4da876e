"""What a TA waits for in a large class: a sheet of marks, and one mark during a regrade."""

from __future__ import annotations

import csv
import random
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import httpx
import ours
from bench import Bench
from measure import BenchmarkError, Command, measure
from table import Line, Target

_PAUSE_SECONDS = 0.1  # between marks, so that some meet each stage of the regrade
_MARKS_PER_LOOK = 20
_DRAWING_SECONDS = 5  # marking goes on while the regrade's reports are drawn
_GIVE_UP_SECONDS = 3600


def marks(bench: Bench) -> Iterator[Line]:
    """Importing one mark for each of 3,000 students, by the command and in the portal."""
    students, folder = bench.students("python", bench.scaled(300)), bench.folder("class")
    ids = {f"{copy}-{each}": each for copy in range(10) for each in students.slips}
    for student_id, original in ids.items():  # copies, since the grading is not what is timed
        (folder / student_id).mkdir()
        shutil.copy(students.file(original), folder / student_id)
    kit = bench.kit(whole_lab=True)
    measure([ours.grade(kit, folder, kit / "grades", bench.jobs)])
    yield from time_sheets(bench, kit, list(ids))


def time_sheets(bench: Bench, kit: Path, ids: list[str]) -> Iterator[Line]:
    costs, receipts, answers = [], [], []
    for turn in bench.rounds(3):
        # Each copy gets other points, so that no two students share the work of scoring.
        rows = [f"{each},-0.{at * 10 // len(ids)}1,Round {turn}\n" for at, each in enumerate(ids)]
        sheet, receipt = bench.work / f"marks-{turn}.csv", bench.work / "receipt.txt"
        sheet.write_text("id,points,comment\n" + "".join(rows))
        grades = shutil.copytree(kit / "grades", bench.folder("out") / "grades")
        call = shlex.join(map(str, [ours.PROGRAM, "mark", "--csv", sheet, "--out", grades]))
        began = time.time()
        costs.append(measure([Command(["sh", "-c", f"{call} > {shlex.quote(str(receipt))}"], kit)]))
        receipts.append(receipt.stat().st_mtime - began)
        _insist_on_marks((grades / ours.LAB / "grades.csv").read_text(), len(ids))

        grades = shutil.copytree(kit / "grades", bench.folder("out") / "grades")
        with _portal(kit, grades, bench.jobs) as (ana, _):
            _wait_until_idle(ana)
            form, began = _form_in(ana.get("upload")), time.perf_counter()
            sent = ana.post("marks", data=form, files={"marks": sheet.read_bytes()})
            ana.get(sent.next_request.url).raise_for_status()
            answers.append(time.perf_counter() - began)
            _insist_on_marks(ana.get("grades.csv").text, len(ids))
    work = f"A sheet of {len(ids):,} marks"
    cpu, wall = [each.cpu for each in costs], [each.wall for each in costs]
    yield Line(f"{work}, with all reports", "", "", cpu, wall, Target(20, at_most=True), " s")
    for way, seconds in (("from the command", receipts), ("in the portal", answers)):
        title = f"… the receipt {way}, by the clock"
        yield Line(title, "", "", seconds, (), Target(5, at_most=True), " s")


def together(bench: Bench) -> Iterator[Line]:
    """One TA's marks in a class of 1,000, from the start to the end of another's regrade."""
    kit, students = bench.kit(whole_lab=True), bench.students("python", bench.scaled(1000))
    measure([ours.grade(kit, students.folder, kit / "grades", bench.jobs)])
    yield from time_marks_during_regrade(bench, kit, list(students.slips))


def time_marks_during_regrade(bench: Bench, kit: Path, ids: list[str]) -> Iterator[Line]:
    draw, waits = random.Random(bench.seed), []
    with _portal(kit, kit / "grades", bench.jobs) as (ana, ben):
        _wait_until_idle(ana)
        tests = next((kit / "reference").glob("*/test_*.py"))
        tests.write_text(f"{tests.read_text()}\n\ndef test_added(student):\n  assert student\n")
        job = ana.post("regrade", data=_form_in(ana.get("upload"))).next_request.url
        give_up_at = time.monotonic() + _GIVE_UP_SECONDS
        while time.monotonic() < give_up_at:
            student = draw.choice(ids)
            form = _form_in(ben.get("student", params={"id": student}))
            form |= {"id": student, "comment": f"Remark {len(waits)}"}
            began = time.perf_counter()
            answer = ben.post("student/mark", data=form)
            if answer.next_request:  # or else the regrade has just made the page stale
                ben.get(answer.next_request.url).raise_for_status()
            waits.append(1000 * (time.perf_counter() - began))
            if len(waits) % _MARKS_PER_LOOK == 0 and "<progress" not in ana.get(job).text:
                give_up_at = min(give_up_at, time.monotonic() + _DRAWING_SECONDS)
            time.sleep(_PAUSE_SECONDS)
        if "scores changed" not in ana.get(job).text:
            raise BenchmarkError("The regrade did not end, or moved no score.")
    waits.sort()
    work = f"One mark among {len(ids):,} during a regrade, with the page after it, by the clock"
    for title, value in (
        (f"{work}: median of {len(waits):,}", median(waits)),
        ("… 99% within", waits[(len(waits) * 99 - 1) // 100]),
        ("… the slowest", waits[-1]),
    ):
        yield Line(title, "", "", [value], (), Target(200, at_most=True), " ms")


@contextmanager
def _portal(kit: Path, grades: Path, jobs: int) -> Iterator[list[httpx.Client]]:
    """Serve a gradebook on loopback, and sign in two TAs on its lab."""
    words = ["serve", "--out", grades, "--port", 0, "--jobs", jobs, "--staff=ana", "--staff=ben"]
    with subprocess.Popen(
        [ours.PROGRAM, *map(str, words)], cwd=kit, stdout=subprocess.PIPE, text=True
    ) as portal:
        try:
            origin = re.search(r"http://[\d.:]+", portal.stdout.readline())[0]
            links = csv.DictReader((grades / "staff-links.csv").read_text().splitlines())
            base = f"{origin}/staff/labs/{ours.LAB}/"
            ana, ben = (httpx.Client(base_url=base, trust_env=False, timeout=600) for _ in range(2))
            with closing(ana), closing(ben):
                for client, row in zip((ana, ben), links, strict=True):
                    client.get(row["link"])
                yield [ana, ben]
        finally:
            portal.send_signal(signal.SIGINT)
            portal.communicate()


def _form_in(page: httpx.Response) -> dict[str, str]:
    return dict(re.findall(r'name="(token|seen)" value="([^"]+)"', page.text))


def _wait_until_idle(client: httpx.Client) -> None:
    give_up_at = time.monotonic() + _GIVE_UP_SECONDS
    while client.get("state").json()["busy"] and time.monotonic() < give_up_at:
        time.sleep(0.5)


def _insist_on_marks(grades_csv: str, count: int) -> None:
    if sum(bool(row["adjustment"]) for row in csv.DictReader(grades_csv.splitlines())) != count:
        raise BenchmarkError("Not every student got their mark.")
