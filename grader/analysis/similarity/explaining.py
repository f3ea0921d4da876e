"""This says what two programs have in common: their matching passages, and the reasons in plain
words.
"""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from grader.analysis.similarity.features import WORD, Kind, Profile, Step, comment_parts
from grader.analysis.similarity.scoring import Scorer
from grader.analysis.syntax import NAME, STRING
from grader.core.text import plural

_MOST_QUOTED, _LONGEST_QUOTE = 3, 70
_MOST_CHECKED = 40  # words of a pair, for their spelling
_ENDING = re.compile(r"(?:e|s|es|ed|er|ers|ing|ly|y|ies|ion)$")
_MOST_PLACES = 30  # that are tried for one statement
_NEAR = 3  # statements
_FEWEST_TOKENS = 12  # in a passage

Passage = list[tuple[int, int]]  # places among the two programs' steps


def passages(first: Sequence[Step], second: Sequence[Step]) -> list[Passage]:
    """Pair up runs of statements with the same shapes, and join those that lie close."""
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for run in sorted(_runs(first, second), key=lambda run: -sum(first[a].size for a, _ in run)):
        for a, b in run:
            if a not in partners and b not in taken:
                partners[a] = b
                taken.add(b)
    found: list[Passage] = []
    for a, b in sorted(partners.items()):
        for passage in found[: -_NEAR - 1 : -1]:
            if a - passage[-1][0] <= _NEAR and any(abs(b - e) <= _NEAR for _, e in passage[-9:]):
                passage.append((a, b))
                break
        else:
            found.append([(a, b)])
    return [each for each in found if sum(first[a].size for a, _ in each) >= _FEWEST_TOKENS]


def _runs(first: Sequence[Step], second: Sequence[Step]) -> list[Passage]:
    places: dict[int, list[int]] = {}
    for b, step in enumerate(second):
        places.setdefault(step.shape, []).append(b)
    runs: list[Passage] = []
    open_runs: dict[int, Passage] = {}  # by the place that would lengthen each
    for a, step in enumerate(first):
        going = {
            b: run
            for b, run in open_runs.items()
            if b < len(second) and second[b].shape == step.shape
        }
        for b in places.get(step.shape, [])[: max(0, _MOST_PLACES - len(going))]:
            if b not in going:
                runs.append(going.setdefault(b, []))
        for b, run in going.items():
            run.append((a, b))
        open_runs = {b + 1: run for b, run in going.items()}
    return runs


class Explainer:
    """This gives the reasons for a pair's score. `words` counts the programs that use each word."""

    def __init__(self, scorer: Scorer, words: Counter[str]) -> None:
        self._scorer, self._words = scorer, words
        self._rare = max(3, scorer.count // 10)
        self._usual: dict[str, list[str]] = {}
        for word, count in sorted(words.items()):
            if count > 2:
                self._usual.setdefault(word[0], []).append(word)

    def reasons(self, a: Profile, b: Profile, passages: Sequence[Passage]) -> Iterator[str]:
        if [each.text for each in a.sources] == [each.text for each in b.sources]:
            yield "The two are the same, character for character."
        else:
            yield from self._logic(a, b, passages)
        written = a.written & b.written
        comments = {text: self._comment_holders(text) for text in _comments(a) & _comments(b)}
        yield from self._rare_ones("comment", comments) or self._phrases(a, b)
        for noun, kind, tokens in (
            ("string", Kind.STRINGS, [t for t in written if t[0] == STRING and len(t) > 4]),
            ("name", Kind.NAMES, [t for t in written if t[0] == NAME and len(t) > 3]),
            ("number", Kind.VOCABULARY, [t for t in written if t[0].isdigit() and len(t) > 1]),
        ):
            held = {t.lstrip(NAME + STRING): self._scorer.holders(kind, t) for t in tokens}
            yield from self._rare_ones(noun, held)
        yield from self._misspellings(a, b)
        yield from self._answers(a.answers, b.answers)

    def _logic(self, a: Profile, b: Profile, passages: Sequence[Passage]) -> Iterator[str]:
        pairs = [(a.steps[x], b.steps[y]) for passage in passages for x, y in passage]
        if not pairs:
            yield "No passage of one matches the other statement for statement."
            return
        size = sum(step.size for step, _ in pairs)
        yield (
            f"{size / a.size:.0%} of the first program's own code matches {size / b.size:.0%} of "
            "the second's, leaving aside names, layout, order and code that is never used."
        )
        only = sum(self._scorer.holders(Kind.LOGIC, step.shape) == 2 for step, _ in pairs)
        if only and self._scorer.count > 2:
            yield f"Of {plural(len(pairs), 'matching statement')}, no other program has {only:,}."
        names = Counter(e for x, y in pairs for e in zip(x.names, y.names, strict=False))
        renamed = [
            f"{_quoted(x[1:])} is {_quoted(y[1:])}"
            for (x, y), count in names.most_common()
            if x != y and count > 1 and " " not in x + y  # a space marks a name that we made up
        ]
        if renamed:
            yield f"The matching code has other names: {_listed(renamed)}."
        order = [passage[0][1] for passage in passages]
        if order != sorted(order):
            yield "The matching passages come in another order."

    def _comment_holders(self, text: str) -> int:
        """Count the programs that may have a comment: no more than have its rarest part."""
        counts = (self._scorer.holders(Kind.COMMENTS, each) for each in comment_parts(text))
        return min(filter(None, counts), default=0)

    def _rare_ones(self, noun: str, holders: Mapping[str, int]) -> list[str]:
        rare = [each for each, count in holders.items() if 2 <= count <= self._rare]
        rare.sort(key=lambda each: (holders[each], -len(each), each))
        if not rare:
            return []
        others = _others(max(holders[each] for each in rare))
        listed = _listed([_quoted(each) for each in rare])
        nouns = noun if len(rare) == 1 else f"{noun}s"
        return [f"Both have the {nouns} {listed}, which {others}."]

    def _phrases(self, a: Profile, b: Profile) -> list[str]:
        first, second = ({p for c in _comments(each) for p in comment_parts(c)} for each in (a, b))
        phrases = (each for each in first & second if isinstance(each, tuple))
        held = {" ".join(each): self._scorer.holders(Kind.COMMENTS, each) for each in phrases}
        return self._rare_ones("comment phrase", held)

    def _misspellings(self, a: Profile, b: Profile) -> Iterator[str]:
        """Name shared misspellings. No dictionary knows a course's words, so the class is one."""
        rare = sorted(w for w in a.words & b.words if self._words[w] <= self._rare)
        found = []
        for word in rare[:_MOST_CHECKED]:
            usual = [w for w in self._usual.get(word[0], ()) if self._words[w] > self._words[word]]
            for near in difflib.get_close_matches(word, usual, 1, 0.84):
                is_related = _ENDING.sub("", word) == _ENDING.sub("", near) or word.startswith(near)
                if not is_related:
                    found.append(f"{_quoted(word)} for {_quoted(near)}")
        if found:
            yield f"Both spell a word unlike the rest of the class: {_listed(found)}."

    def _answers(self, first: Mapping[str, str], second: Mapping[str, str]) -> Iterator[str]:
        held = {e: self._scorer.holders(Kind.ANSWERS, e) for e in first.items() & second.items()}
        if rare := sorted((count, each) for each, count in held.items() if count <= self._rare):
            count, (check, answer) = rare[0]
            yield (
                f"Both give the same unusual wrong answer in {plural(len(rare), 'check')}, such "
                f"as {_quoted(answer)} in {_quoted(check)}, which {_others(count)}."
            )


def _comments(program: Profile) -> set[str]:
    texts = program.comments
    return {" ".join(text.strip("/*#'\" \n").split()) for text in texts if WORD.search(text)}


def _others(holders: int) -> str:
    if holders <= 2:
        return "no other program has"
    return f"at most {plural(holders - 2, 'other program has', 'other programs have')}"


def _quoted(text: str) -> str:
    text = " ".join(text.replace("`", "'").split()) or "(nothing)"
    if len(text) > _LONGEST_QUOTE:
        text = f"{text[:_LONGEST_QUOTE]}…"
    return f"`{text}`"


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_QUOTED
    return ", ".join(items[:_MOST_QUOTED]) + (f" and {more:,} more" if more > 0 else "")
