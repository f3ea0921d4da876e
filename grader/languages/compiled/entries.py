"""These are the ways into a compiled program: numbered entry points, or a `main` of the staff's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from grader.analysis.syntax import read
from grader.core.errors import KitError
from grader.core.model import Failure, Frame, Source
from grader.core.text import clip, decode, nearest
from grader.kit.lab import Lab
from grader.kit.signature import Signature, ValueType
from grader.languages import language_of


def entries(lab: Lab) -> tuple[Signature, ...]:
    """List the entry points, constructors first.

    A class that declares none is made without arguments.
    """
    for signature in lab.signatures:
        if signature.parameters is None:
            raise KitError(
                f"rubric.yaml: `{signature.dotted}` of the lab `{lab.id}` needs its parameters and "
                "types, since the lab is not in Python alone."
            )
    made = [each for each in lab.signatures if each.is_constructor]
    owners = dict.fromkeys(each.owner for each in lab.signatures if each.owner)
    implied = [
        Signature("", owner, (), is_constructor=True)
        for owner in owners
        if all(each.name != owner for each in made)
    ]
    return (*implied, *made, *(each for each in lab.signatures if not each.is_constructor))


def parameters(signature: Signature) -> tuple[tuple[str, ValueType], ...]:
    return signature.parameters or ()


def missing(
    signature: Signature, present: Iterable[str], declaration: str, sources: Sequence[Source]
) -> Failure:
    name = signature.name
    noun = "class" if signature.is_constructor else "method" if signature.owner else "function"
    holder = f"Your class {signature.owner}" if signature.owner else sources[0].name
    guess = nearest(name, present)
    if guess == name:
        place = f"inside the class {signature.owner}" if signature.owner else "at the top level"
        remedy = f"`{name}` is defined, but in the wrong place. It should be {place}."
    elif guess:
        remedy = f"It has `{guess}`. Rename that to `{name}`: every letter counts."
    elif signature.is_constructor:
        remedy = f"Define `{name}` as the handout shows."
    else:
        remedy = f"Define it as `{declaration}`."
    frames = first_mention(guess, sources) if guess else ()
    return Failure("build", f"{holder} has no {noun} `{name}`.", frames=frames, remedy=remedy)


def private(signature: Signature, remedy: str, sources: Sequence[Source]) -> Failure:
    message = f"{_title(signature)} is private, so the tests can't call it."
    return Failure("build", message, frames=first_mention(signature.name, sources), remedy=remedy)


def mismatched(signature: Signature, declaration: str, sources: Sequence[Source]) -> Failure:
    return Failure(
        "build",
        f"{_title(signature)} does not have the parameters and result that the lab asks for.",
        frames=first_mention(signature.name, sources),
        remedy=f"Declare it as `{declaration}`.",
    )


def first_mention(name: str, sources: Sequence[Source]) -> tuple[Frame, ...]:
    for source in sources:
        written_in = language_of(source.name, headers=True)
        syntax = written_in.syntax if written_in else None
        code = read(syntax, source.text).bare if syntax else source.text
        if found := re.search(rf"\b{re.escape(name)}\b", code):
            return (Frame(source.name, code.count("\n", 0, found.start()) + 1),)
    return ()


def _title(signature: Signature) -> str:
    name = f"`{signature.name}`"
    return f"The constructor of {name}" if signature.is_constructor else name


NO_DRIVER = Failure(
    "unclear", "This check needs the staff's main program, so it can only be run by staff."
)


def staff_driver(lab: Lab, language: str) -> Source | None:
    """Give the hidden driver; on a student's machine, the template's if there is one."""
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
    """Describe a driver that does not build with the work.

    What the compiler said may quote the driver, so only staff see it.
    """
    return Failure(
        "build",
        "Your code compiles by itself, but not with the program that tests it.",
        remedy="Check every name, parameter and result type against the handout, and that "
        "nothing which it asks for is private.",
        staff_detail=clip(said, 2000),
    )
