"""This finds the jars that a JUnit suite needs: the kit's own, and then the system's."""

from __future__ import annotations

import functools
import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from grader.core.errors import KitError
from grader.core.model import Files
from grader.languages.base import ToolchainMissing
from grader.languages.suites.base import Framework

SYSTEM_FOLDER = Path("/usr/share/java")


@dataclass(frozen=True)
class Library:
    title: str
    package: str  # Debian's
    imported: str  # a pattern for the tests' imports
    jars: dict[str, str]  # the system's name for each, and a class that tells it among the kit's

    @property
    def framework(self) -> Framework:
        return Framework(self.title, self.package, lambda: all(map(_in_system, self.jars)))


_HAMCREST = {"hamcrest": "org/hamcrest/Matcher"}
FOUR = Library(
    "JUnit 4",
    "junit4",
    r"\borg\.junit\.(?!jupiter|platform)|\bjunit\.framework\b",
    {"junit4": "org/junit/runner/JUnitCore", **_HAMCREST},
)
FIVE = Library(
    "JUnit 5",
    "junit5",
    r"\borg\.junit\.jupiter\b",
    {
        "junit-jupiter-api": "org/junit/jupiter/api/Test",
        "junit-jupiter-engine": "org/junit/jupiter/engine/JupiterTestEngine",
        "junit-jupiter-params": "org/junit/jupiter/params/ParameterizedTest",
        "junit-platform-commons": "org/junit/platform/commons/JUnitException",
        "junit-platform-engine": "org/junit/platform/engine/TestEngine",
        "junit-platform-launcher": "org/junit/platform/launcher/Launcher",
        "opentest4j": "org/opentest4j/AssertionFailedError",
        "apiguardian-api": "org/apiguardian/api/API",
        "univocity-parsers": "org/junit/jupiter/params/ParameterizedTest",
    },
)
LIBRARIES = (
    FOUR,
    FIVE,
    Library(
        "AssertJ",
        "libassertj-core-java",
        r"\borg\.assertj\b",
        dict.fromkeys(("assertj-core", "byte-buddy"), "org/assertj/core/api/Assertions"),
    ),
    Library(
        "Hamcrest", "libhamcrest-java", r"\borg\.hamcrest\b", {"hamcrest": "org/hamcrest/Matchers"}
    ),
)


def libraries_in(texts: Iterable[str]) -> list[Library]:
    code = "\n".join(texts)
    return [each for each in LIBRARIES if re.search(each.imported, code)]


def holds(kit: Files, file: str) -> bool:
    return any(file in _classes(jar, data) for jar, data in kit.items())


def holds_any(kit: Files, folders: tuple[str, ...]) -> bool:
    return any(
        each.startswith(folders) for jar, data in kit.items() for each in _classes(jar, data)
    )


def lacking_in(kit: Files, library: Library) -> list[str]:
    held = {name for jar, data in kit.items() for name in _classes(jar, data)}
    return [jar for jar, sign in library.jars.items() if f"{sign}.class" not in held]


def system_jars(kit: Files, libraries: Iterable[Library]) -> list[Path]:
    """List the system's jars that the kit's own don't stand in for. Raises ToolchainMissing."""
    found = []
    for library in libraries:
        for jar in lacking_in(kit, library):
            if not _in_system(jar):
                raise ToolchainMissing(
                    f"The tests need {library.title}. Install it with `sudo apt install "
                    f"{library.package}`, or list its jars under the suite's `files`."
                )
            found.append((SYSTEM_FOLDER / f"{jar}.jar").resolve())
    return list(dict.fromkeys(found))


def _in_system(jar: str) -> bool:
    return (SYSTEM_FOLDER / f"{jar}.jar").is_file()


@functools.lru_cache(maxsize=64)
def _classes(name: str, content: bytes) -> list[str]:
    try:
        return zipfile.ZipFile(io.BytesIO(content)).namelist()
    except zipfile.BadZipFile:
        raise KitError(f"{name} is no jar. Download it again, or take it out.") from None
