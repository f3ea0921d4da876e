"""Running a whole program on given input."""

from __future__ import annotations

import os
import shlex
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.core.model import Files
from grader.core.text import decode_output
from grader.engine.driver import Driver, Step, shown_input
from grader.languages.exit_reasons import SURELY_PRINTED
from grader.sandbox.job import Job

GivenFiles = Mapping[str, str | bytes]


class Output(str):
    """What a program printed. Line ends, and space at the end of lines and of it, don't count."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and _trimmed(self) == _trimmed(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(_trimmed(self))


def _trimmed(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip("\n")


@dataclass(frozen=True)
class Run:
    stdout: Output
    stderr: Output
    code: int
    files: Mapping[str, Output]  # those that it made or changed


def as_files(given: GivenFiles | None) -> Files:
    return {
        name: content.encode() if isinstance(content, str) else content
        for name, content in (given or {}).items()
    }


def program_step(driver: Driver, args: Sequence[str], files: Files, typed: str = "") -> Step:
    """Note a run of the program, with the files that it was given, for the report."""
    main = driver.lab.languages[driver.language].file
    step = Step(shlex.join([main, *args]) if args else "", input=shown_input(files, typed))
    driver.steps.clear()
    driver.steps.append(step)
    return step


def run_program(driver: Driver, typed: str | bytes, args: Sequence[str], files: Files) -> Run:
    data = typed.encode() if isinstance(typed, str) else typed
    step = program_step(driver, args, files, decode_output(data))
    program, meter = driver.built(), driver.meter
    used_before, driver.ran_freely = meter.cpu, True
    with program.start(args, files, meter, sanitize=driver.sanitize, dialogue=False) as job:
        job.send(data)
        job.end_input()
        job.wait(meter)
        assert job.exit is not None
        driver.printed = step.printed = job.text(job.stdout)
        failure = program.explain(job, meter)
        if (
            failure
            and failure.kind == "timeout"
            and driver.is_slowed
            and job.exit.breach != "sleep"
        ):
            # The sanitizers' cost must not cost marks.
            meter.cpu, driver.sanitize = used_before, False
            return run_program(driver, typed, args, files)
        if failure:
            if failure.kind in ("timeout", "output", "memory", "limit"):
                failure = replace(failure, printed=job.text(job.stdout[:SURELY_PRINTED]))
            driver.fail(failure)
        step.result = stdout = Output(step.printed)
        return Run(stdout, Output(job.text(job.stderr)), job.exit.code, _written(job))


def _written(job: Job) -> dict[str, Output]:
    """Ordinary files only: a link, a pipe or a device is never opened."""
    written = {}
    room = job.spec.limits.disk_mb * 2**20
    for folder, _, names in os.walk(job.folder) if job.touched else ():
        for path in (Path(folder, name) for name in sorted(names)):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode) and status.st_size <= room and os.access(path, os.R_OK):
                name, content = path.relative_to(job.folder).as_posix(), path.read_bytes()
                if content != job.spec.files.get(name):
                    written[name] = Output(decode_output(content))
                    room -= len(content)
    return written
