"""The zip that Gradescope builds an autograder from: two scripts, one lab and our wheel."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from importlib import metadata, resources

from grader.core.errors import UsageError
from grader.course.exports.base import Export, zip_bytes
from grader.course.exports.wheel import build_wheel, dependencies
from grader.course.notices import Notice
from grader.course.platforms.gradescope.results import placeholder
from grader.kit.lab import Lab
from grader.kit.load import RUBRIC_NAME, Kit
from grader.languages import language

HOW_TO_UPLOAD = (
    "In Gradescope: a Programming Assignment, Configure Autograder, upload this zip; then try it "
    "with Test Autograder. It holds the solutions and hidden tests, so keep it from students."
)
_SCRIPTS = ("setup.sh", "run_autograder")


def autograder(
    kit: Kit, lab: Lab, *, hidden: str = "after_published", accept_risk: bool = False
) -> Export:
    """`hidden` is the visibility of all that the hidden tests decide."""
    if not lab.reference:
        raise UsageError(
            f"{kit.path} has no reference/{lab.folder}/ beside it, so there are no hidden tests. "
            "Export from the staff's kit, not from a handout."
        )
    notices = list(_notices(lab))
    wheel_name, wheel = build_wheel()
    settings = {"lab": lab.id, "hidden": hidden, "accept_risk": accept_risk}
    packages = _packages(lab, notices)
    languages = [language(name) for name in lab.languages]
    compilers = [each.compiler for each in languages if each.compiler]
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
    return Export(
        f"{lab.id}-gradescope.zip", zip_bytes(files, _SCRIPTS), list(map(Notice, notices))
    )


def _script(name: str) -> bytes:
    """With LF line ends, even from a checkout on Windows."""
    return resources.files(__package__).joinpath(name).read_bytes().replace(b"\r\n", b"\n")


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _pinned(names: Iterable[str]) -> Iterator[str]:
    """The versions in use here, so that the same work gets the same mark there."""
    for name in names:
        with contextlib.suppress(metadata.PackageNotFoundError):
            yield f"{name}=={metadata.version(name)}"


def _packages(lab: Lab, notices: list[str]) -> list[str]:
    """What provides each module that students may import. A name is never guessed."""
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
