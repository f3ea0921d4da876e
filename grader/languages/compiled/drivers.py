"""A staff main program, which is built with the student's code and run in place of their own."""

from __future__ import annotations

from grader.core.errors import KitError
from grader.core.model import Failure, Source
from grader.core.text import clip, decode
from grader.kit.lab import Lab

NO_DRIVER = Failure(
    "unclear", "This check needs the staff's main program, so it can only be run by staff."
)


def staff_driver(lab: Lab, language: str) -> Source | None:
    """The hidden driver; on a student's machine, the template's if there is one."""
    name = lab.languages[language].driver
    if name is None:
        return None
    content = lab.reference.get(name, lab.template.get(name))
    if content is None and lab.reference:
        raise KitError(
            f"rubric.yaml names the driver {name}, which is not in reference/{lab.folder}/. Add "
            "it, or take `driver` out."
        )
    return None if content is None else Source(name, decode(content))


def driver_mismatch(said: str) -> Failure:
    """What the compiler said may quote the driver, so only staff see it."""
    return Failure(
        "build",
        "Your code compiles by itself, but not with the program that tests it.",
        remedy="Check every name, parameter and result type against the handout, and that "
        "nothing which it asks for is private.",
        staff_detail=clip(said, 2000),
    )
