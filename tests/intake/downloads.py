"""One small class, as each platform would hand it to a TA. Everyone is invented."""

import io
import tarfile
import unicodedata
import zipfile
from typing import NamedTuple

MAIN = "thirty_one.py"
CLUTTER = {"__MACOSX/._thirty_one.py": b"\0\5", ".DS_Store": b"\0"}
OLD = {MAIN: b"print('an earlier attempt')\n", "helper.py": b"old = True\n"}


class Person(NamedTuple):
    login: str
    first: str
    last: str
    number: int
    packing: str = ""

    @property
    def name(self):
        return f"{self.first} {self.last}"


ADA = Person("aquill", "Ada", "Quill", 4711)
ZOE = Person("z_nunez", "Zoë", "Núñez-O'Hara", 4712, "zip")
LI = Person("li.wei", "伟", "李", 4713, "tar in zip")
ABSENT = Person("bo", "Bo", "Absent", 4714)
PRESENT = (ADA, ZOE, LI)
EVERYONE = (*PRESENT, ABSENT)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(files, mode="w:gz"):
    """A value that is not bytes is a TarInfo type, such as a link's."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                member.type, member.linkname = content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def uploads(person, code):
    if person.packing == "zip":
        return {"my lab.zip": zipped({MAIN: code, **CLUTTER})}
    if person.packing == "tar in zip":
        return {
            "all.zip": zipped({"src.tar.gz": tarred({MAIN: code, "._x": b"", ".git/HEAD": b""})})
        }
    return {MAIN: code}


def _each(codes):
    return [(person, uploads(person, codes[person])) for person in PRESENT]


def folder(codes):
    return {f"{p.login}/{name}": data for p, files in _each(codes) for name, data in files.items()}


def git(codes):
    clones = {f"lab-1-{name}": data for name, data in folder(codes).items()}
    return clones | {f"lab-1-{p.login}/.git/HEAD": b"ref: refs/heads/main\n" for p in PRESENT}


def canvas(codes):
    entries = {}
    for person, files in _each(codes):
        slug = "".join(filter(str.isalnum, person.last + person.first)).lower()
        for name, data in files.items():
            resubmitted = name.replace(".", "-1.", 1)
            entries[f"{slug}_{person.number}_9{person.number}_{resubmitted}"] = data
    return entries


def moodle(codes, joint="/"):
    return {
        # macOS spells accents as separate marks.
        unicodedata.normalize(
            "NFD", f"{p.name}_{p.number}_assignsubmission_file{joint}{name}"
        ): data
        for p, files in _each(codes)
        for name, data in files.items()
    }


def blackboard(codes):
    entries = {}
    attempts = [(ADA, "2026-02-03-23-59-59", OLD)]
    attempts += [(person, "2026-02-04-13-05-09", files) for person, files in _each(codes)]
    for person, stamp, files in attempts:
        start = f"Lab_1 cards_{person.login}_attempt_{stamp}"
        receipt = f"Name: {person.name} ({person.login})\nAssignment: Lab_1 cards\n\nFiles:\n"
        for name, data in files.items():
            stored = f"{start}_{name.replace('_', '5f')}"
            entries[stored] = data
            receipt += f"\tOriginal filename: {name}\n\tFilename: {stored}\n\n"
        entries[f"{start}.txt"] = receipt.encode()
    return entries


def brightspace(codes, joint="/"):
    attempts = [(ADA, "Feb 4, 2026 1159 AM", OLD)]
    attempts += [(person, "Feb 4, 2026 105 PM", files) for person, files in _each(codes)]
    return {"index.html": b"<html>"} | {
        f"{person.number}-88123 - {person.name} - {stamp}{joint}{name}": data
        for person, stamp, files in attempts
        for name, data in files.items()
    }


def gradescope(codes):
    entries, metadata = {}, "---\n"
    for person, files in _each(codes):
        entries |= {f"submission_7{person.number}/{name}": data for name, data in files.items()}
        metadata += (
            f"submission_7{person.number}:\n  :submitters:\n  - :name: {person.name}\n"
            f"    :sid: '00{person.number}'\n    :email: {person.login}@example.edu\n"
            "  :created_at: 2026-02-04 21:05:09.123456000 Z\n  :score: 0.0\n"
            "  :results:\n    output: |\n      :submitters: [\n  :history:\n"
            "  - :created_at: 2026-01-01 00:00:00.000000000 Z\n...\n"
        )
    entries["submission_metadata.yml"] = metadata.encode()
    return {f"assignment_123456_export/{name}": data for name, data in entries.items()}


def _sheet(header, line):
    return header + "\r\n" + "".join(line(person) + "\r\n" for person in EVERYONE)


def _worksheet_row(person):
    status, stamp = "Submitted for grading", "Wednesday, 4 February 2026, 1:05 PM"
    if person is ABSENT:
        status, stamp = "No submission", "-"
    who = f'"Participant {person.number}","{person.name}",{person.login}@example.edu'
    return f'{who},{status},,100.00,Yes,"{stamp}",-,"- seen, thanks"'


SHEETS = {
    "plain": _sheet("id,name,email", lambda p: f"{p.login},{p.name},{p.login}@example.edu"),
    "canvas": _sheet(
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab 10 (30411),Lab 1: Thirty-One (30412),"
        "Current Score\r\n,,,,,Manual Posting,Muted,\r\n"
        "    Points Possible,,,,,5.00,100.00,(read only)",
        lambda p: f'"{p.last}, {p.first}",{p.number},S{p.number},{p.login},Section 2,4.00,,80.00',
    )
    + f'"Student, Test",9999,,{"ab" * 20},Section 2,,,\r\n',
    "moodle": _sheet(
        'Identifier,"Full name","Email address",Status,Grade,"Maximum Grade",'
        '"Grade can be changed","Last modified (submission)","Last modified (grade)",'
        '"Feedback comments"',
        _worksheet_row,
    ),
    "blackboard": _sheet(
        '"Last Name","First Name","Username","Student ID","Total [Total Pts: up to 105 Score] |1",'
        '"ThirtyOne [Total Pts: 100 Score] |304127","Quiz [Total Pts: 5 Score] |304128"',
        lambda p: f'"{p.last}","{p.first}","{p.login}","S{p.number}","4","Needs Grading","4"',
    ),
    "brightspace": _sheet(
        "OrgDefinedId,Username,Last Name,First Name,"
        "ThirtyOne Points Grade <Numeric MaxPoints:100 Weight:10>,"
        "Quiz Points Grade <Numeric MaxPoints:5>,End-of-Line Indicator",
        lambda p: f"#S{p.number},#{p.login},{p.last},{p.first},,4,#",
    ),
}
# name: (platform, layout, its own kind of sheet)
LAYOUTS = {
    "folder": ("folder", folder, "plain"),
    "git": ("git", git, "plain"),
    "canvas": ("canvas", canvas, "canvas"),
    "moodle": ("moodle", moodle, "moodle"),
    "moodle 3": ("moodle", lambda codes: moodle(codes, "_/"), "moodle"),
    "moodle flat": ("moodle", lambda codes: moodle(codes, "_"), "moodle"),
    "blackboard": ("blackboard", blackboard, "blackboard"),
    "brightspace": ("brightspace", brightspace, "brightspace"),
    "brightspace flat": ("brightspace", lambda codes: brightspace(codes, " - "), "brightspace"),
    "gradescope": ("gradescope", gradescope, "plain"),
}


def save(directory, name, content):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
