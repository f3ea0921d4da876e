"""A deadline rush on loopback: a class submits to `grader serve`, which is killed once.

Each student sends a different copy of one of the sample class's programs, at a seeded random
moment, and tries again until there is a receipt. It exits with 1 unless every acknowledged
upload was stored once and graded once.
"""

from __future__ import annotations

import argparse
import csv
import http.client
import json
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from grader.app.submitting import pack

ROOT = Path(__file__).resolve().parent.parent
LAB = "thirty-one"
SAMPLES = ("perfect", "aces_always_eleven", "tie_goes_to_last", "crashes_on_ten", "syntax_error")
MOST_STUDENTS = 1000
GIVE_UP_SECONDS = 600
RETRY_SECONDS = 0.25


@dataclass(frozen=True)
class Upload:
    student: str
    sha256: str
    sent_at: float  # the first try
    acknowledged_at: float


class Server:
    def __init__(self, folder: Path, jobs: int | None) -> None:
        self._folder, self._jobs = folder, ["--jobs", str(jobs)] if jobs else []
        self.port = 0

    def start(self) -> None:
        command = ["serve", "--roster", "roster.csv", "--lab", LAB, "--port", str(self.port)]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "grader", *command, *self._jobs],
            cwd=self._folder,
            stdout=subprocess.PIPE,
            text=True,
        )
        first_line = self._process.stdout.readline()
        if not first_line:
            sys.exit("The portal did not start.")
        self.port = int(first_line.rpartition(":")[2])

    def stop(self, how: int) -> None:
        self._process.send_signal(how)
        self._process.communicate()

    def paths(self) -> dict[str, str]:
        with (self._folder / "grades/links.csv").open(encoding="utf-8", newline="") as stream:
            return {row["id"]: urlsplit(row["link"]).path for row in csv.DictReader(stream)}

    def sql(self, query: str) -> list[tuple]:
        with closing(sqlite3.connect(self._folder / "grades/gradebook.sqlite", timeout=60)) as book:
            return book.execute(query).fetchall()


def lay_out(folder: Path, students: int) -> None:
    shutil.copy(ROOT / "rubric.yaml", folder)
    for name in ("reference", "student_template"):
        shutil.copytree(ROOT / name, folder / name)
    rows = "".join(f"s{number:04},Student {number}\n" for number in range(students))
    (folder / "roster.csv").write_text(f"id,name\n{rows}")


def submit(port: int, student: str, path: str, packed: bytes, when: float) -> Upload:
    time.sleep(max(0, when - time.monotonic()))
    while time.monotonic() < when + GIVE_UP_SECONDS:
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                url = f"{path}/api/labs/{LAB}/attempts"
                connection.request("POST", url, packed, {"Content-Type": "application/zip"})
                answer = json.load(connection.getresponse())
        except (OSError, http.client.HTTPException):
            time.sleep(RETRY_SECONDS)
            continue
        if "error" in answer:
            sys.exit(f"{student} was refused: {answer['error']}")
        return Upload(student, answer["sha256"], when, time.monotonic())
    sys.exit(f"{student} got no receipt.")


def rush(server: Server, seconds: float) -> tuple[list[Upload], tuple[float, float], float]:
    """The uploads, when the portal was down, and the time from the start to the last grade."""
    draw, paths = random.Random(0), server.paths()
    samples = [(ROOT / "examples/class" / each / "thirty_one.py").read_bytes() for each in SAMPLES]
    works = [pack({"thirty_one.py": f"# {s}\n".encode() + draw.choice(samples)}) for s in paths]
    start = time.monotonic() + 1
    with ThreadPoolExecutor(len(paths)) as threads:
        sending = [
            threads.submit(submit, server.port, *who, work, start + draw.uniform(0, seconds))
            for who, work in zip(paths.items(), works, strict=True)
        ]
        time.sleep(max(0, start + seconds / 2 - time.monotonic()))
        killed_at = time.monotonic()
        server.stop(signal.SIGKILL)
        server.start()
        outage = killed_at, time.monotonic()
        uploads = [each.result() for each in sending]
    waiting = "SELECT 1 FROM hand_ins WHERE run IS NULL LIMIT 1"
    while server.sql(waiting) and time.monotonic() < start + seconds + GIVE_UP_SECONDS:
        time.sleep(0.1)
    return uploads, outage, time.monotonic() - start


def spread(uploads: list[Upload]) -> str:
    times = sorted(each.acknowledged_at - each.sent_at for each in uploads)
    if not times:
        return "none"
    median, high = (times[(len(times) * percent - 1) // 100] for percent in (50, 95))
    quick = sum(each <= 0.5 for each in times) / len(times)
    return (
        f"{len(times)} uploads, median {median:.3f} s, 95% within {high:.3f} s, "
        f"slowest {times[-1]:.3f} s, {quick:.1%} within 0.5 s"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    if not (1 <= args.students <= MOST_STUDENTS and 0 <= args.seconds <= GIVE_UP_SECONDS):
        parser.error(f"give up to {MOST_STUDENTS} students and {GIVE_UP_SECONDS} seconds")
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder), args.students)
        server = Server(Path(folder), args.jobs)
        server.start()
        try:
            uploads, (killed_at, back_at), last_grade = rush(server, args.seconds)
        finally:
            server.stop(signal.SIGINT)
        stored = server.sql(
            "SELECT s.id, work FROM hand_ins JOIN students s ON key = student WHERE run NOT NULL"
        )
        runs = server.sql("SELECT work FROM runs")
        with Path(folder, "grades", LAB, "grades.csv").open(encoding="utf-8-sig") as stream:
            graded = sum(row["status"] == "graded" for row in csv.DictReader(stream))
    receipts = sorted((each.student, each.sha256) for each in uploads)
    once = sorted(stored) == receipts and sorted(runs) == sorted((sha,) for _, sha in receipts)
    down = back_at - killed_at
    clear = [each for each in uploads if each.acknowledged_at < killed_at or each.sent_at > back_at]
    print(f"{args.students} students in {args.seconds:g} s; down for {down:.1f} s after kill -9")
    print(f"Time to acknowledge, all:        {spread(uploads)}")
    print(f"  clear of the outage:           {spread(clear)}")
    print(f"Time to the last grade:          {last_grade:.1f} s from the start")
    print(f"Acknowledged {len(uploads)}, runs {len(runs)}, graded in grades.csv {graded}")
    print(f"Each graded exactly once:        {'yes' if once else 'NO'}")
    return 0 if once and graded == len(uploads) else 1


if __name__ == "__main__":
    sys.exit(main())
