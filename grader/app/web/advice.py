"""Messages are worded for the command line. Here their advice becomes what a page can do."""

from __future__ import annotations

import re

_REWORDINGS = (
    (r"If nothing is grading just now, run `grader grade`\.", ""),
    (r"Run `grader grade` to see why", "The class page says why"),
    (r"Run `grader grade --rerun`", "Press “Run again” under Attempts"),
    (r"([Rr])un `grader grade(?: --lab [\w-]+)?`(?: to regrade)?", r"\1egrade on the class page"),
    (r"goes to `grader grade --roster`", "goes on the Upload page, as the roster"),
    (r"with `grader mark --list[^`]*`", "on their pages"),
    (r"with `grader mark ID --late-days N`.*", "under “Set the score or lateness” on their pages."),
    (r"with `grader mark`", "on the student’s page"),
    (r"See `grader mark --list`\.", ""),
    (r"with --score", "under “Set the score or lateness”"),
    (r", with --points", ""),
    (r"Add --replace", "Tick “This is the whole class”"),
    (r"with --roster", "with the download"),
    (r"([Aa]dd|or) --sheet (?:FILE|with ([\w’' ]+))", r"\1 the platform’s sheet in the form above"),
    (r"--column (?:TITLE|NAME)", "its title under “The assignment’s column”"),
    (r"Add --column with", "Under “The assignment’s column”, write"),
    (r"[Aa]dd --scale", "tick “Scale”"),
    (r"leave --scale out", "untick “Scale”"),
    (r"--scale\b", "“Scale”"),
    (r"Add --correct if .*", "Send it again, and choose whether it takes their place."),
    (r"export with --no-penalty", "tick “Take no late penalty”"),
    (r"Add --cap", "Tick “Write no more than the maximum”"),
    (r"or unpack it and give the folder", "and send the zip as it comes"),
    (r"Give a folder with an entry for each student", "Send a zip with an entry for each student"),
    (r"run the same command again", "try again"),
)
_FOR_A_TERMINAL = re.compile(r"`grader [a-z]|(?<![\w-])--[a-z]{3}")
_OPERATOR = "(That takes a terminal: ask whoever runs the portal.)"


def for_a_page(message: str) -> str:
    for pattern, words in _REWORDINGS:
        message = re.sub(pattern, words, message)
    return f"{message} {_OPERATOR}" if _FOR_A_TERMINAL.search(message) else message.strip()
