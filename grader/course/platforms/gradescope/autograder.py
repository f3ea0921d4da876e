"""This module makes the zip for Gradescope's autograder: two scripts, one lab and our wheel."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata, resources

from grader.core.errors import UsageError
from grader.course.exports.base import Export, zip_bytes
from grader.course.exports.wheel import build_wheel, dependencies
from grader.course.platforms.gradescope.results import placeholder
from grader.course.values.notices import Notice
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, Kit
from grader.languages import language

HOW_TO_UPLOAD = (
    "In Gradescope: a Programming Assignment, Configure Autograder, upload this zip; then try it "
    "with Test Autograder. It holds the solutions and hidden tests, so keep it from students."
)
_SCRIPTS = ("setup.sh", "run_autograder")
# What Gradescope gives an autograder unless it is told otherwise.
_DEFAULT_MEMORY_MB = 768
_DEFAULT_PYTHON = (3, 10)
_OWN_MEMORY_MB = 384  # for the grader, its worker and a language's runtime


def autograder(
    kit: Kit, lab: Lab, *, hidden: str = "after_published", accept_risk: bool = False
) -> Export:
    """Make the zip. `hidden` is the visibility of all that the hidden tests decide."""
    if not lab.reference:
        raise UsageError(
            f"{kit.path} has no reference/{lab.folder}/ beside it, so there are no hidden tests. "
            "Export from the staff's kit, not from a handout."
        )
    wheel_name, wheel = build_wheel()
    settings = {"lab": lab.id, "hidden": hidden, "accept_risk": accept_risk}
    languages = [language(name) for name in lab.languages]
    compilers = [each.compiler for each in languages if each.compiler]
    notices = [*_notices(lab), *_needs_of_container(lab, compilers)]
    packages = _packages(lab, notices)
    frameworks = {f.package for each in languages for f in each.suite_support.frameworks(lab)}
    files = {
        **{name: _script(name) for name in _SCRIPTS},
        wheel_name: wheel,
        "settings.json": json.dumps(settings, indent=2).encode(),
        "placeholder.json": json.dumps(placeholder(), indent=2).encode(),
        "compilers.txt": _lines(compilers),
        "frameworks.txt": _lines(sorted(frameworks)),
        "requirements.txt": _lines(packages),
        "constraints.txt": _lines(_pinned([*dependencies(), *packages])),
        f"kit/{RUBRIC_NAME}": kit.path.read_bytes(),
        **{f"kit/reference/{name}": data for name, data in lab.shared.items()},
        **{f"kit/reference/{lab.folder}/{name}": data for name, data in lab.reference.items()},
        **{f"kit/student_template/{lab.folder}/{n}": data for n, data in lab.template.items()},
    }
    if "node" in compilers:
        files["node-version.txt"] = _lines(language("javascript").toolchain.version().split()[-1:])
    return Export(
        f"{lab.id}-gradescope.zip", zip_bytes(files, _SCRIPTS), list(map(Notice, notices))
    )


def _script(name: str) -> bytes:
    """Read a script with LF line ends, even from a checkout on Windows."""
    return resources.files(__package__).joinpath(name).read_bytes().replace(b"\r\n", b"\n")


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _pinned(names: Iterable[str]) -> Iterator[str]:
    """Pin the versions in use here, so that the same work gets the same mark there."""
    for name in names:
        with contextlib.suppress(metadata.PackageNotFoundError):
            yield f"{name}=={metadata.version(name)}"


def _packages(lab: Lab, notices: list[str]) -> list[str]:
    """List what provides each module that students may import. A name is never guessed."""
    modules = [module for each in lab.languages.values() for module in each.packages]
    providers = metadata.packages_distributions() if modules else {}
    providers = {name: [name] for name in modules if any(metadata.distributions(name=name))} | {
        **providers
    }
    for module in modules:
        if module not in providers:
            notices.append(
                f"The lab allows `{module}`, which is not installed here, so Gradescope will lack "
                "it too. Install it, and export again."
            )
    return sorted({name for module in modules for name in providers.get(module, ())})


def _notices(lab: Lab) -> Iterator[str]:
    for name, criterion in lab.settings.criteria.items():
        if criterion.by_hand:
            yield (
                f"“{criterion.title or name}” is marked by hand, so the autograder gives nothing "
                "for it. Add it as a manually graded question."
            )
    for name, suite in lab.settings.suites.items():
        if suite.command:
            yield f"The suite `{name}` runs `{suite.command[0]}`. See that setup.sh installs it."
    if lab.settings.deadline is not None:
        yield "Lateness goes by the rubric's deadline. Set the same due date on Gradescope."


def _needs_of_container(lab: Lab, compilers: list[str]) -> Iterator[str]:
    """Say where Gradescope's default container could give other marks than this machine does."""
    limits = lab.settings.limits
    memory = limits.memory_mb
    if set(compilers) - {"node"}:
        memory = 2 * max(memory, limits.build_memory_mb)  # a sanitized build gets twice as much
    memory += _OWN_MEMORY_MB + limits.stack_mb
    if memory > _DEFAULT_MEMORY_MB:
        yield (
            f"This lab's limits allow {memory:,} MB of memory, and Gradescope gives "
            f"{_DEFAULT_MEMORY_MB} MB. Choose at least that much in the assignment's Settings, "
            "under Container Specifications."
        )
    if "python" in lab.languages and sys.version_info[:2] != _DEFAULT_PYTHON:
        here = f"{sys.version_info.major}.{sys.version_info.minor}"
        yield (
            f"You grade with Python {here}, and Gradescope's Ubuntu 22.04 has 3.10. If students "
            "may use anything newer, choose a newer base image."
        )
