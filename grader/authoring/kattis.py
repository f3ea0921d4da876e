"""This makes a lab of a Kattis problem package, in the legacy format or a later one."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.authoring.new import Draft, language_settings, main_file, title_of
from grader.authoring.solutions import ANY_CHECK, RIGHT, WRONG
from grader.core.errors import UsageError
from grader.core.model import Files
from grader.core.text import decode, plural
from grader.engine.cases.reading import natural_order, written
from grader.kit.load import MAX_LAB_BYTES, MAX_LAB_FILES, YamlFile
from grader.languages import all_languages, language, language_of
from grader.sandbox.job import Spec

_SECONDS = 3  # where the package leaves the limit to be worked out from its solutions
_MEMORY_MB, _OUTPUT_MB = 1024, 8
_WRONG = ("wrong_answer", "time_limit_exceeded", "run_time_error", "partially_accepted", "rejected")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")


class Import:
    """This is a package, read as a lab.

    Raises UsageError for a package that needs more than the default validator.
    """

    def __init__(self, folder: Path, lab_id: str, languages: Sequence[str]) -> None:
        self._package = package = Package(folder)
        package.insist_on_default_validator()
        found = [each for each in package.submissions() if each.verdict in ("accepted", *_WRONG)]
        present = {each.language for each in found}
        chosen = (
            languages
            or [each for each in all_languages() if each in present]
            or list(all_languages())
        )
        self._submissions = [each for each in found if each.language in chosen]
        self._references: dict[str, Submission] = {}
        for each in self._submissions:
            if each.verdict == "accepted" and len(each.files) == 1:
                self._references.setdefault(each.language, each)
        self._files = {each: main_file(lab_id, each) for each in chosen}
        for name, reference in self._references.items():
            if language(name).file_names_class:
                self._files[name] = next(iter(reference.files))
        self._title = package.name or title_of(lab_id)

    def settings(self) -> dict[str, Any]:
        limit = self._package.limit
        seconds = min(600, limit("time_limit", _SECONDS))
        limits = {"cpu_seconds": seconds, "check_seconds": seconds}
        limits["timeout_budget_seconds"] = 4 * seconds
        # A package's limit includes the runtime's own memory, and ours comes on top of that.
        limits["memory_mb"] = max(32, int(limit("memory", _MEMORY_MB)) - Spec.spare_memory_mb)
        limits["stack_mb"] = min(1024, limits["memory_mb"])  # Kattis sets no limit of its own
        limits["output_kb"] = min(65536, int(limit("output", _OUTPUT_MB) * 1024))
        # A time limit of the package's own was measured on optimised code.
        optimise = bool(limit("time_limit", 0))
        languages = {
            name: language_settings(name, file, optimise=optimise)
            for name, file in self._files.items()
        }
        return {
            "title": self._title,
            "points": 100,
            "languages": languages,
            "split": {"correctness": 100, "style": 0},
            "criteria": {"works": {"title": "Does it work?"}},
            "limits": limits,
        }

    def draft(self) -> Draft:
        secret, samples = self._package.cases("secret"), self._package.cases("sample")
        if not secret:
            raise UsageError(f"{self._package.folder}/data/secret/ has no .in files. Add some.")
        shown = {self._package.input_of(stem) for stem in samples}
        unseen = [stem for stem in secret if self._package.input_of(stem) not in shown]
        reference = dict(self._data(unseen or secret)) | dict(self._solutions())
        template = dict(self._data(samples if unseen else [])) | dict(self._handout())
        for language_id, name in self._files.items():
            template[name] = (language(language_id).starter("empty", name) or "").encode()
        return Draft(reference, template, tuple(self._notes(len(secret) - len(unseen or secret))))

    def _data(self, stems: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Give the cases' files.

        Each folder gets the validator's flags as the settings of its cases.
        """
        package = self._package
        # An empty key undoes a tolerance that a folder above may have.
        tolerances = [word for stem in stems for word in package.flags_of(stem) if "toler" in word]
        undone = dict.fromkeys(word.removeprefix("float_") for word in tolerances)
        for stem in stems:
            flags, name = package.flags_of(stem), stem
            if flags != package.flags_of(posixpath.join(posixpath.dirname(stem), "")):
                name = posixpath.join(stem, posixpath.basename(stem))  # in a folder of its own
            yield from ((name + end, data) for end, data in package.files_of(stem).items())
            if args := package.args_of(stem):
                yield f"{name}.args", shlex.join(args).encode()
            comparison = _comparison(flags, f"{package.folder}/data/{stem}.in")
            yield (
                posixpath.join(posixpath.dirname(name), "cases.yaml"),
                written(undone | comparison),
            )

    def _solutions(self) -> Iterator[tuple[str, bytes]]:
        for each in self._submissions:
            if self._references.get(each.language) is each:
                yield self._files[each.language], next(iter(each.files.values()))
                continue
            is_right = each.verdict == "accepted"
            home = f"{RIGHT}/" if is_right else f"{WRONG}/{ANY_CHECK}/{each.verdict}_"
            for name, content in each.files.items():
                yield home + (f"{each.name}/{name}" if each.is_folder else name), content

    def _handout(self) -> Iterator[tuple[str, bytes]]:
        name, beside = self._package.statement()
        text = decode(beside[name]) if name else ""
        text = as_markdown(text) if name.endswith(".tex") else text
        text = re.sub(r"\{\{\w+\}\}", "", text)  # where a judge would put the samples
        heading = "" if re.search(r"(?m)^# ", text) else f"# {self._title}\n\n"
        pages = [heading + text.strip()]
        for number, stem in enumerate(self._package.cases("sample"), 1):
            given = self._package.files_of(stem)
            blocks = (f"```\n{decode(given[end]).rstrip()}\n```" for end in (".in", ".ans"))
            pages += [f"## Sample {number}", "Input:", next(blocks), "Output:", next(blocks)]
        yield "README.md", "\n\n".join([*pages, self._package.credit()]).strip().encode() + b"\n"
        yield from ((n, data) for n, data in beside.items() if n.endswith(_PICTURES) and n in text)

    def _notes(self, repeats: int) -> Iterator[str]:
        package = self._package
        if not package.limit("time_limit", 0):
            yield f"The package sets no time limit, so the lab allows {_SECONDS} s."
        if package.is_scored:
            yield "Each secret case counts alike. A group's cases.yaml can give it a `weight`."
        if repeats:
            yield f"Left out: {plural(repeats, 'secret case')} that the samples give away."
        if not self._references:
            yield "No accepted solution is in one of our languages. Add a reference."
        if package.statement()[0].endswith(".tex"):
            yield "The statement was converted from LaTeX. Read README.md through."


def _comparison(flags: Sequence[str], label: str) -> dict[str, str]:
    settings = {"compare": "tokens", "ignore_case": "ascii"}
    words = iter(flags)
    for word in words:
        if word == "case_sensitive":
            settings["ignore_case"] = "false"
        elif word == "space_change_sensitive":
            settings["compare"] = "exact"
        elif re.fullmatch(r"float_(absolute_|relative_)?tolerance", word):
            key, amount = word.removeprefix("float_"), next(words, "")
            taken = {each for each in settings if each.endswith("tolerance")}
            if key in taken or (taken and "tolerance" in (key, *taken)):
                raise UsageError(f"{label}: the validator is given a tolerance twice. Keep one.")
            if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", amount):
                raise UsageError(f"{label}: `{word}` needs a number after it. Add one.")
            settings[key] = amount
        else:
            raise UsageError(f"{label}: the default validator has no flag `{word}`. Remove it.")
    return settings


_USED = ("data", "submissions", "statement", "problem_statement")
_GROUP_FILES = ("testdata.yaml", "test_group.yaml")
_FLAG_KEYS = ("output_validator_flags", "output_validator_args")
_UNSUPPORTED_TYPES = ("interactive", "multi-pass", "submit-answer")


@dataclass(frozen=True)
class Submission:
    verdict: str
    name: str
    language: str
    files: Files
    is_folder: bool


class Package:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "problem.yaml").is_file():
            raise UsageError(f"{folder} has no problem.yaml. Name the unpacked package's folder.")
        self._files = _read(folder)
        self._parsed: dict[str, dict[str, Any]] = {}
        self._problem = self._yaml("problem.yaml")

    def insist_on_default_validator(self) -> None:
        words = _words(self._problem.get("type")) + _words(self._problem.get("validation"))
        places = [self.folder / name for name in ("output_validator", "output_validators")]
        kinds = [f"is {word}" for word in words if word in _UNSUPPORTED_TYPES]
        if "custom" in words or any(place.is_dir() and any(place.iterdir()) for place in places):
            kinds.append("needs a custom output validator")
        if kinds:
            raise UsageError(
                f"{self.folder} {' and '.join(kinds)}, and only problems with the default "
                "validator can be imported. Start it with `grader new ID --kind program`, and "
                "judge the output with a function of your own (`compare:`) or in a dialogue."
            )
        if (self.folder / "include").is_dir():
            raise UsageError(
                f"{self.folder} has code in include/, which can't be imported. Move that folder "
                "away, import the rest, and list its files under `support`."
            )

    @property
    def name(self) -> str:
        name = self._problem.get("name") or ""
        return str(name.get("en", next(iter(name.values()))) if isinstance(name, dict) else name)

    @property
    def is_scored(self) -> bool:
        return "scoring" in _words(self._problem.get("type"))

    def limit(self, key: str, default: float) -> float:
        limits = self._problem.get("limits")
        given = limits.get(key) if isinstance(limits, dict) else None
        return given if isinstance(given, int | float) and 0 < given < 10**6 else default

    def credit(self) -> str:
        labels = {"author": "By", "credits": "By", "source": "Source:", "license": "Licence:"}
        found = {key: _names(self._problem.get(key)) for key in labels}
        return " ".join(f"{labels[key]} {names}." for key, names in found.items() if names)

    def statement(self) -> tuple[str, Files]:
        """Give the name of the statement, the English one if there is one, and all the files beside
        it.
        """
        beside = self._beneath("problem_statement/") | self._beneath("statement/")
        names = [name for name in beside if re.fullmatch(r"problem(\.[\w-]+)?\.(md|tex)", name)]
        names.sort(key=lambda name: name.split(".")[1] not in ("en", "md", "tex"))
        return next(iter(names), ""), beside

    def cases(self, group: str) -> list[str]:
        """Give the cases' paths within data/, without an ending."""
        inputs = (n for n in self._beneath("data/") if n.endswith(".in") and ".files/" not in n)
        stems = [name.removesuffix(".in") for name in inputs if name.startswith(f"{group}/")]
        for stem in stems:
            if f"data/{stem}.ans" not in self._files:
                raise UsageError(f"{self.folder}/data/{stem}.in has no .ans beside it. Add it.")
        return sorted(stems, key=natural_order)

    def files_of(self, stem: str) -> dict[str, bytes]:
        """Give a case's files, by what follows the stem in their names."""
        given = {f".files/{n}": data for n, data in self._beneath(f"data/{stem}.files/").items()}
        return {end: self._files[f"data/{stem}{end}"] for end in (".in", ".ans")} | given

    def input_of(self, stem: str) -> tuple[object, ...]:
        given = [each for each in self.files_of(stem).items() if each[0] != ".ans"]
        return *given, *self.args_of(stem)

    def args_of(self, stem: str) -> list[str]:
        return self._nearest(stem, ("args",))

    def flags_of(self, stem: str) -> list[str]:
        return _words(self._problem.get("validator_flags")) + self._nearest(stem, _FLAG_KEYS)

    def submissions(self) -> Iterator[Submission]:
        """List the submissions that are in our languages."""
        grouped: dict[tuple[str, str, bool], dict[str, bytes]] = {}
        for path, content in self._beneath("submissions/").items():
            verdict, *steps = path.split("/", 2)
            if steps:
                grouped.setdefault((verdict, steps[0], len(steps) > 1), {})[steps[-1]] = content
        for (verdict, name, is_folder), files in grouped.items():
            language = next((each.id for each in map(language_of, files) if each), None)
            is_python_2 = any(re.match(rb"#![^\n]*python2", data) for data in files.values())
            if language and not is_python_2:
                yield Submission(verdict, name, language, files, is_folder)

    def _nearest(self, stem: str, keys: tuple[str, ...]) -> list[str]:
        """Give a setting of the case, or else of the closest group around it."""
        places, folder = [f"data/{stem}.yaml"], f"data/{stem}"
        while folder := posixpath.dirname(folder):
            places += [f"{folder}/{name}" for name in _GROUP_FILES]
        settings = (self._yaml(place) for place in places)
        return next((_words(each[key]) for each in settings for key in keys if key in each), [])

    def _yaml(self, name: str) -> dict[str, Any]:
        if name not in self._parsed:
            content = self._files.get(name)
            data = YamlFile(f"{self.folder}/{name}", content).data if content else None
            self._parsed[name] = data if isinstance(data, dict) else {}
        return self._parsed[name]

    def _beneath(self, prefix: str) -> dict[str, bytes]:
        return {n[len(prefix) :]: data for n, data in self._files.items() if n.startswith(prefix)}


def _words(given: Any) -> list[str]:
    return [str(each) for each in given] if isinstance(given, list) else str(given or "").split()


def _names(given: Any) -> str:
    if isinstance(given, dict):
        return _names(given.get("authors") or given.get("name"))
    return ", ".join(map(_names, given)) if isinstance(given, list) else str(given or "")


def _read(folder: Path) -> dict[str, bytes]:
    """Read a package's files.

    Packages share cases through links, which are followed only within the package.
    """
    home, size = folder.resolve(), 0
    files: dict[str, bytes] = {}
    for count, path in enumerate(_walk(folder)):
        if not path.resolve().is_relative_to(home):
            raise UsageError(f"{path} is a link that leads out of the package. Put a copy there.")
        size += path.stat().st_size if path.is_file() else 0
        if count >= MAX_LAB_FILES or size > MAX_LAB_BYTES:
            raise UsageError(
                f"{folder} holds more than {MAX_LAB_FILES:,} files or {MAX_LAB_BYTES // 2**20} MB, "
                "which is more than a lab may. Take out some of its cases."
            )
        if path.is_file():
            files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return dict(sorted(files.items()))


def _walk(folder: Path) -> Iterator[Path]:
    yield folder / "problem.yaml"
    for top in _USED:
        yield folder / top
        for parent, folders, names in os.walk(folder / top, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            yield from (Path(parent, name) for name in (*folders, *names) if name[0] != ".")


_BRACED = r"\{([^{}]*)\}"
_RULES = [
    (r"(?m)(?<!\\)%.*$", ""),
    (rf"\\problemname{_BRACED}", r"# \1\n"),
    (rf"\\section\*?{_BRACED}", r"\n## \1\n"),
    (rf"\\subsection\*?{_BRACED}", r"\n### \1\n"),
    (r"``|''", '"'),
    (rf"\\texttt{_BRACED}", r"`\1`"),
    (rf"\\textbf{_BRACED}", r"**\1**"),
    (rf"\\(?:emph|textit){_BRACED}", r"*\1*"),
    (rf"\\includegraphics(?:\[[^\]]*\])?{_BRACED}", r"![](\1)"),
    (rf"\\illustration{_BRACED}{_BRACED}{_BRACED}", r"![\3](\2)"),
    (r"(?m)^[ \t]*\\item\b", "-"),
    (r"\\(?:begin|end)\{(?:itemize|enumerate|center)\}|\\noindent\b", ""),
    (r"\\leq?\b", "≤"),
    (r"\\geq?\b", "≥"),
    (r"\\neq?\b", "≠"),
    (r"\\(?:cdot|times)\b", "×"),
    (r"\\l?dots\b", "…"),
    (r"\\[()]|(?<!\\)\$", ""),
    (r"\\,|~", " "),
    (r"\n{3,}", "\n\n"),
]


def as_markdown(latex: str) -> str:
    """Turn a statement in LaTeX into Markdown.

    Commands that are not known stay as they are, for the author to see and mend.
    """
    pieces = re.split(r"(?s)\\begin\{verbatim\}(.*?)\\end\{verbatim\}", latex)
    converted = (f"```{text}```" if n % 2 else _prose(text) for n, text in enumerate(pieces))
    return "".join(converted).strip() + "\n"


def _prose(text: str) -> str:
    text = re.sub(r"(?s)\\begin\{tabular\}\{[^\n]*\}(.*?)\\end\{tabular\}", _table, text)
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return text


def _table(found: re.Match[str]) -> str:
    lines = found[1].replace(r"\hline", "").split("\\\\")
    rows = [[" ".join(c.split()) for c in re.split(r"(?<!\\)&", x)] for x in lines if x.strip()]
    rows[1:1] = [["---"] * len(first) for first in rows[:1]]
    return "\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)
