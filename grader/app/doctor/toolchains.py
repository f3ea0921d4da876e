"""This module has each language build and run a tiny program of its own."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator

from grader.app.doctor import Diagnosis
from grader.core.errors import GraderError
from grader.core.model import Source
from grader.kit.lab import Lab
from grader.kit.schema import LabSettings
from grader.languages import all_languages, language
from grader.languages.base import Fault, Work
from grader.sandbox.job import Meter, Runner

_NUMBER = 21
_FIX_ADDRESSES = "import ctypes, sys; sys.exit(ctypes.CDLL(None).personality(0x40000) < 0)"


def try_fixed_addresses() -> Diagnosis:
    command = [sys.executable, "-Ic", _FIX_ADDRESSES]
    holds = sys.platform == "linux" and not subprocess.run(command).returncode
    detail = (
        "this machine won't fix them, as Docker won't. A program that prints an address, or reads "
        "memory that is not its own, may act otherwise on each run"
    )
    return Diagnosis("Programs get the same addresses on every run", holds, "" if holds else detail)


def try_languages(runner: Runner) -> Iterator[Diagnosis]:
    for name, described in all_languages().items():
        if described.self_test:
            yield try_language(name, runner)


def try_frameworks() -> Iterator[Diagnosis]:
    """Look for what a course's own suites may need."""
    known = (
        each for name in all_languages().values() for each in name.suite_support.frameworks(None)
    )
    for each in {each.title: each for each in known}.values():
        advice = f"not found. If a suite needs it, run `sudo apt install {each.package}`."
        yield Diagnosis(each.title, each.is_installed(), "" if each.is_installed() else advice)


def try_language(language_id: str, runner: Runner) -> Diagnosis:
    described = language(language_id)
    assert described.self_test is not None
    file, text = described.self_test
    settings = LabSettings.model_validate({"languages": {language_id: file}, "points": 1})
    lab = Lab("doctor", "", settings, {}, {}, {})
    try:
        version = described.toolchain.version()
        program = described.toolchain.build(Work(language_id, (Source(file, text),)), lab, runner)
        builds = [False, True] if described.has_sanitizers else [False]
        try:
            for sanitize in builds:
                meter = Meter.for_check(settings.limits)
                with program.start((), {}, meter, sanitize=sanitize, dialogue=False) as job:
                    job.send(b"%d\n" % _NUMBER)
                    job.end_input()
                    job.wait(meter)
                    if failure := program.explain(job, meter):
                        raise Fault(failure)
                    if job.stdout.strip() != b"%d" % (2 * _NUMBER):
                        said = job.text(job.stdout + job.stderr)[:200]
                        raise GraderError(f"Its test program printed {said!r}.")
        finally:
            program.close()
    except Fault as fault:
        return Diagnosis(
            described.title, False, f"Its test program failed: {fault.failure.message}"
        )
    except GraderError as error:
        return Diagnosis(described.title, False, str(error))
    return Diagnosis(described.title, True, version)
