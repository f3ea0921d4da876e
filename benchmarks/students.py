"""A class of distinct submissions, drawn from a seed. Two in every five are wrong."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

from shapes import STEPS

FILE_NAMES = {"python": "thirty_one.py", "cpp": "thirty_one.cpp", "java": "ThirtyOne.java"}
LINES = range(30, 61)

_RIGHT = {
    "limit": "31",
    "triple": "30.5",
    "face": "10",
    "queen": "Q",
    "third": "2",
    "fits": "<=",
    "beats": ">",
    "method": "findWinner",
    **dict.fromkeys(["digits", "short", "offset", "unclosed"], ""),
}
# None loops for ever, since not every rival would survive that.
SLIPS = {
    "tie goes to the last": {"beats": ">="},
    "crashes on a queen": {"queen": "D"},
    "aces always eleven": {"limit": "41"},
    "ten read as one": {"digits": "$first_character"},
    "triple worth thirty": {"triple": "30"},
    "does not compile": {"unclosed": ")"},
    "last hand skipped": {"short": " - 1"},
    "never reaches 31": {"fits": "<"},
    "pair taken for a triple": {"third": "1"},
    "faces worth eleven": {"face": "11"},
    "counts from one": {"offset": " + 1"},
    "method misspelt": {"method": "findwinner"},
}
_FIRST_CHARACTER = {"python": "[0]", "cpp": ".substr(0, 1)", "java": ".substring(0, 1)"}

# No word serves two roles, so that names never clash.
_NAMES = {
    "card": "card c rank symbol token piece face ch",
    "cards": "cards parts ranks tokens pieces three trio items",
    "hand": "hand h text line entry holding deal row",
    "hands": "hands players table game all_hands deals entries rows",
    "total": "total points running subtotal pts tally amount acc",
    "aces": "aces num_aces ace_count n_aces soft ones bonus spare",
    "value": "value v val score worth result x strength",
    "values": "values scores totals options results sums worths candidates",
    "best": "best winner best_index leader champion win_pos ans who",
    "top": "top highest best_score max_val record high peak to_beat",
    "seat": "i idx position seat k player pos j",
    "reader": "ss reader stream input iss words parser source",
    "card_value": "card_value value_of get_card rank_points to_number convert lookup pips",
    "hand_value": "hand_value score_hand evaluate calc_score get_total rate add_up compute",
    "LIMIT": "limit max_total target goal ceiling cap bust_at maximum",
    "TRIPLE": "triple three_kind trips same_cards set_value triplet special matched",
    "TABLE": "letters pictures face_values named lookup_table court royals specials",
}
_PREFIXES = ["", "", "", "my_", "the_", "cur_", "this_", "a_", "tmp_", "new_", "p_", "one_"]
_OPENINGS = "Work out|Find|Get|Compute|Handle|Here we check|Figure out|Look at|Deal with|Decide"
_TOPICS = {
    "file": "who wins Thirty-One|the winner of a card game|the best of the hands",
    "limit": "the highest total allowed|where a hand goes bust|the target",
    "card": "what one card is worth|the points for a card|a single card",
    "hand": "the value of a hand|what three cards add up to|one player's score",
    "ace": "whether an ace can be 11|the aces|high and low aces",
    "triple": "three of a kind|identical cards|the 30.5 rule",
    "winner": "the index of the best hand|who wins|the winning seat",
    "tie": "ties|if this hand is better|the leader so far",
    "demo": "an example|a quick test|one game",
}
_ENDINGS = "|.|, as the handout says| first| (lab 3)|, step by step| for this round| here|!| now"


@dataclass(frozen=True)
class Student:
    id: str
    code: str
    slip: str  # empty if the program is right


def students(language: str, count: int, seed: int = 0) -> Iterator[Student]:
    """A smaller class is the start of a larger one, and every five hold two that are wrong."""
    draw = random.Random(f"{language} {seed}")
    slips = list(SLIPS)
    seen: set[str] = set()
    for number in range(count):
        slip = ""
        if number % 5 in (1, 3):
            slip = slips.pop(0)
            slips.append(slip)
        code = _program(draw, language, slip)
        while code in seen or code.count("\n") not in LINES:
            code = _program(draw, language, slip)
        seen.add(code)
        yield Student(f"s{number:05d}", code, slip)


@dataclass(frozen=True)
class Class:
    folder: Path
    language: str
    slips: dict[str, str]  # by student

    def file(self, student_id: str) -> Path:
        return self.folder / student_id / FILE_NAMES[self.language]


def write_class(folder: Path, language: str, count: int, seed: int = 0) -> Class:
    written = Class(folder, language, {})
    for student in students(language, count, seed):
        written.slips[student.id] = student.slip
        written.file(student.id).parent.mkdir(parents=True)
        written.file(student.id).write_text(student.code, encoding="utf-8")
    return written


def _program(draw: random.Random, language: str, slip: str) -> str:
    gap = "\n" * draw.choice([1, 2, 2]) if language == "python" else "\n"
    parts = filter(None, (draw.choice(step).lstrip("\n") for step in STEPS[language]))
    slipped = Template(gap.join(parts)).safe_substitute(_RIGHT | SLIPS.get(slip, {}))
    demo = ", ".join(f'"{" ".join(draw.choices("23456789JKA", k=3))}"' for _ in range(2))
    code = Template(slipped).substitute(
        _names(draw), demo=demo, first_character=_FIRST_CHARACTER[language]
    )
    return _lay_out(draw, language, _comment(draw, language, code))


def _names(draw: random.Random) -> dict[str, str]:
    camel_case = draw.random() < 0.4
    names = {}
    for role, words in _NAMES.items():
        name = draw.choice(_PREFIXES) + draw.choice(words.split())
        if role.isupper():
            name = name.upper()
        elif camel_case:
            name = re.sub(r"_(.)", lambda found: found[1].upper(), name)
        names[role] = name
    return names


def _comment(draw: random.Random, language: str, code: str) -> str:
    diligence = draw.choice([0.3, 0.8, 1, 1])
    form = draw.choice(["# {}", '"""{}"""'] if language == "python" else ["// {}", "/* {} */"])

    def comment(found: re.Match[str]) -> str:
        if draw.random() > diligence:
            return ""
        opening, topic, ending = (
            draw.choice(words.split("|")) for words in (_OPENINGS, _TOPICS[found[2]], _ENDINGS)
        )
        can_be_docstring = found[2] in ("file", "card", "hand", "winner")
        shown = "# {}" if language == "python" and not can_be_docstring else form
        return f"{found[1]}{shown.format(f'{opening} {topic}{ending}')}\n"

    return re.sub(r"^( *)\?(\w+)\n", comment, code, flags=re.MULTILINE)


def _lay_out(draw: random.Random, language: str, code: str) -> str:
    """Most keep to the style guide; some have habits that it finds fault with."""
    if language == "python":
        if draw.random() < 0.4:
            code = re.sub(r'(?<!")"(\w* ?)"(?!")(?=[],:) ])', r"'\1'", code)
    elif draw.random() < 0.3:
        code = re.sub(r"^( *)(.*\)) \{$", r"\1\2\n\1{", code, flags=re.MULTILINE)
    if draw.random() < 0.2:
        code = re.sub(r" (\+=|==|=) ", r"\1", code)
    if draw.random() < 0.15:
        code = "".join(f"{line}{' ' * (draw.random() < 0.2)}\n" for line in code.splitlines())
    if draw.random() < 0.3:
        code = re.sub(r"^ +", lambda found: found[0] * 2, code, flags=re.MULTILINE)
    return code
