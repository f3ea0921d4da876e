"""Which rows of different labs are one student, whatever platform each lab came from."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from grader.core.model import Submission
from grader.course.intake import names
from grader.course.intake.matching import spellings, words
from grader.course.wording import some_of

ROSTER = ""  # stands for a lab, where a roster is to name the students
_NUMBERED = ("canvas", "moodle", "brightspace")
_NOT_PERSONAL = ("roster.participant", "roster.repository")


@dataclass(eq=False)
class Identity:
    rows: dict[str, Submission] = field(default_factory=dict)  # by lab
    id: str = ""

    @property
    def name(self) -> str:
        known = [each.name for each in self.rows.values() if each.name]
        return next((each for each in known if " " in each), "".join(known[:1]))


def identify(labs: Mapping[str, Iterable[Submission]]) -> tuple[list[Identity], list[str]]:
    """The students in order of id, and notices. Two rows of one lab are never one student."""
    rows = [(lab_id, who) for lab_id, students in labs.items() for who in students]
    owners = [Identity({lab_id: who}) for lab_id, who in rows]
    place = {(lab_id, who.id): at for at, (lab_id, who) in enumerate(rows)}

    def merge(one: Identity, other: Identity) -> None:
        one.rows |= other.rows
        for lab_id, who in other.rows.items():
            owners[place[lab_id, who.id]] = one

    by_key: dict[str, list[int]] = defaultdict(list)
    for at, (_, who) in enumerate(rows):
        for key in dict.fromkeys(_keys(who)):
            by_key[key].append(at)
    clashes = []
    for key, places in by_key.items():
        if len({rows[at][0] for at in places}) < len(places):
            continue  # a placeholder such as `n/a`, or a shared address
        for at in places[1:]:
            one, other = owners[places[0]], owners[at]
            if one is other or (key.isdecimal() and _are_strangers(one.name, other.name)):
                continue
            if one.rows.keys() & other.rows.keys():
                clashes.append((places[0], at))
            else:
                merge(one, other)

    by_name: dict[str, list[int]] = defaultdict(list)
    for person in dict.fromkeys(owners):
        at = next(place[lab_id, who.id] for lab_id, who in person.rows.items())
        for spelling in sorted(spellings(person.name)):
            by_name[spelling].append(at)
    named = []
    for places in by_name.values():
        alike = list(dict.fromkeys(owners[at] for at in places))
        if len(alike) > 1 and _may_be_one(alike):
            named.append(places[0])
            for other in alike[1:]:
                merge(alike[0], other)

    people = list(dict.fromkeys(owners))
    taken: set[str] = set()
    for person in people:
        person.id = _id_of(person)
        if person.id.casefold() in taken:
            person.id = names.unused(person.id, taken)
        taken.add(person.id.casefold())
    notices = []
    if pairs := {f"{owners[a].id} and {owners[b].id}" for a, b in clashes}:
        notices.append(
            f"These share an identifier, but have a row each in one lab: {some_of(sorted(pairs))}. "
            "If they are one student, grade that lab again with a roster and --replace."
        )
    if ids := sorted({owners[at].id for at in named}):
        notices.append(f"Only the name shows that these are the same in each lab: {some_of(ids)}.")
    return sorted(people, key=lambda each: each.id.casefold()), notices


def _keys(who: Submission) -> Iterator[str]:
    """A platform's own number means something only on that platform, or along with the name."""
    identity = who.identity
    platform, listed = identity.get("platform", ""), identity.get("roster_platform")
    numbers = {listed: identity.get("roster.id", "")} if listed == "canvas" else {}
    keys = [
        value
        for key, value in identity.items()
        if key.startswith("roster.") and key not in _NOT_PERSONAL and value not in numbers.values()
    ]
    if not who.group:  # a team's download names one member
        keys += [identity.get(each, "") for each in ("email", "login", "github")]
        numbers |= {platform: identity.get("user", "")} if platform in _NUMBERED else {}
    if listed == "plain" or (not listed and platform not in _NUMBERED):
        keys.append(who.id)
    yield from (each.casefold() for each in keys if each)
    yield from (f"{at}:{each}" for at, each in numbers.items() if each and at != "moodle")
    if not who.name and who.id.isdecimal() and platform == "folder":
        yield f"canvas:{who.id}"  # work that came by mail, in a folder named as in the download
    for number in filter(str.isdecimal, [*numbers.values(), *keys]):
        yield from (f"{number} {each}" for each in sorted(spellings(who.name)))


def _are_strangers(name: str, other: str) -> bool:
    one, two = words(name), words(other)
    shared = [each for each in one if each in "".join(two)] + [e for e in two if e in "".join(one)]
    return bool(one and two and not shared)


def _may_be_one(people: list[Identity]) -> bool:
    """Namesakes show in one lab together, or differ in an identifier of the same kind."""
    kinds = Counter(
        kind
        for person in people
        for kind in {
            each for lab_id, who in person.rows.items() for each in (("lab", lab_id), *_kinds(who))
        }
    )
    return max(kinds.values()) == 1


def _kinds(who: Submission) -> Iterator[tuple[str, str]]:
    identity = who.identity
    for key in identity:
        if key.startswith("roster.") and key not in _NOT_PERSONAL:
            yield key, identity.get("roster_platform", "") if key == "roster.id" else ""
    if identity.get("platform") in ("canvas", "brightspace", "blackboard") and not who.group:
        yield "user", identity["platform"]


def _id_of(person: Identity) -> str:
    """Moodle numbers a student anew for each assignment, so its number is the last resort."""
    if ROSTER in person.rows:
        return person.rows[ROSTER].id
    rows = list(person.rows.values())
    lasting = [
        each.id
        for each in rows
        if each.id != each.identity.get("roster.participant")
        and (each.identity.get("platform"), each.identity.get("user")) != ("moodle", each.id)
    ]
    others = (each.identity.get(f"roster.{key}") for key in ("username", "email") for each in rows)
    return (
        Counter(lasting).most_common(1)[0][0] if lasting else next(filter(None, others), rows[0].id)
    )
