"""The installed packages that a lab lets students import, with all that those need."""

from __future__ import annotations

import functools
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grader.languages.base import ToolchainMissing
from grader.sandbox.job import Runner

if TYPE_CHECKING:
    from importlib.metadata import Distribution


PROGRAMS = ".bin"  # in the folder of links


@dataclass(frozen=True)
class Packages:
    folder: str = ""  # of links, for `sys.path`
    readable: tuple[str, ...] = ()


def distributions_of(name: str) -> list[str]:
    """A rubric may name what is installed, such as `scikit-learn`, or what is imported."""
    from importlib import metadata

    is_installed = any(metadata.distributions(name=name))
    return [name] if is_installed else metadata.packages_distributions().get(name, [name])


@functools.cache
def installed(names: tuple[str, ...]) -> dict[str, Distribution]:
    """The named distributions and their dependencies. Raises ToolchainMissing."""
    if not names:
        return {}
    from importlib import metadata

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    found: dict[str, Distribution] = {}
    wanted = [each for name in names for each in distributions_of(name.partition("[")[0])]
    for name in wanted:
        if (key := canonicalize_name(name)) in found:
            continue
        try:
            found[key] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise ToolchainMissing(
                f"This lab needs the Python package {name}. Install it with "
                f"`{sys.executable} -m pip install {name}`."
            ) from None
        needs = map(Requirement, found[key].requires or ())
        wanted += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found


@functools.cache
def versions(names: tuple[str, ...]) -> str:
    return " ".join(f"{name}=={each.version}" for name, each in sorted(installed(names).items()))


def linked(names: tuple[str, ...], runner: Runner) -> Packages:
    if names and ("packages", names) not in runner.cache:
        distributions, folder = installed(names).values(), runner.new_folder()
        tops = {
            file.parts[0]: str(each.locate_file(file.parts[0]))
            for each in distributions
            for file in each.files or ()
            if file.parts[0] not in ("..", "__pycache__")
        }
        for top, target in tops.items():
            (folder / top).symlink_to(Path(target))
        _write_programs(folder / PROGRAMS, distributions)
        runner.cache["packages", names] = Packages(str(folder), (str(folder), *tops.values()))
    packages: Packages = runner.cache.get(("packages", names), Packages())
    return packages


def _write_programs(folder: Path, distributions: Iterable[Distribution]) -> None:
    """The installed scripts start a Python that is out of a job's reach."""
    folder.mkdir()
    for each in distributions:
        for point in each.entry_points.select(group="console_scripts"):
            start = f"import sys, {point.module}; sys.exit({point.module}.{point.attr}())"
            script = f'#!/bin/sh\nexec python3 -c {shlex.quote(start)} "$@"\n'
            (folder / point.name).write_text(script, "utf-8")
            (folder / point.name).chmod(0o755)
