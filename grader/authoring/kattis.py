"""A Kattis problem package, in the legacy format or a later one, as a lab."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from grader.authoring.kattis_package import Package, Submission
from grader.authoring.new import Draft, language_settings, main_file, title_of
from grader.authoring.solutions import ANY_CHECK, RIGHT, WRONG
from grader.authoring.statement import as_markdown
from grader.core.errors import UsageError
from grader.core.text import decode, plural
from grader.engine.cases.document import written
from grader.languages import all_languages, language
from grader.sandbox.job import Spec

_SECONDS = 3  # where the package leaves the limit to be worked out from its solutions
_MEMORY_MB, _OUTPUT_MB = 1024, 8
_WRONG = ("wrong_answer", "time_limit_exceeded", "run_time_error", "partially_accepted", "rejected")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")


class Import:
    """Raises UsageError for a package that needs more than the default validator."""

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
        """Each folder gets the validator's flags as the settings of its cases."""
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
