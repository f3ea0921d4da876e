"""These parts of `grader verify` run nothing: they read the tests, the rubric and the template."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from grader.analysis.style import find_faults
from grader.analysis.style.guide import guide_of
from grader.authoring.diagnostics import Diagnostic, fault
from grader.authoring.handout import readme_name
from grader.authoring.solutions import (
    in_reference,
    in_template,
    references,
    stale_stubs,
    stubs,
    without_samples,
)
from grader.authoring.verifying.probing import Listed
from grader.core.model import BUILD_CHECK, Outcome, Score, Submission, figure
from grader.core.text import decode
from grader.engine.cases.reading import is_case_file, lab_cases
from grader.kit.lab import Lab
from grader.kit.load import suggest
from grader.kit.schema import BUILD_CRITERION, is_named, lies_in
from grader.kit.scoring import score
from grader.languages import language

_COMPARING = ("compare", "ignore_case", "tolerance", "absolute_tolerance", "relative_tolerance")
_CHANCY = re.compile(
    r"time\.(time|time_ns|monotonic|perf_counter|process_time|localtime|gmtime)"
    r"|datetime\.(datetime|date)\.(now|utcnow|today)|os\.(urandom|getrandom|getpid)"
    r"|secrets\.\w+|uuid\.uuid[14]|random\.SystemRandom"
)
_CHANCY_UNLESS_SEEDED = re.compile(r"random\.(Random|seed)|numpy\.random\.default_rng")


def audit_files(lab: Lab) -> Iterator[Diagnostic]:
    for name in stale_stubs(lab):
        yield fault(
            f"{in_template(lab, name)} is not what the marked regions of its reference give. "
            "Run `grader verify --write-stubs`."
        )
    if readme_name(lab) is None:
        yield Diagnostic(
            "note", f"There is no {in_template(lab, 'README.md')} to make a handout of."
        )


def audit_names(lab: Lab, tests: Sequence[Listed]) -> Iterator[Diagnostic]:
    """Find names in the rubric that fit no check.

    A weight under a name that no check has would be ignored without a word.
    """
    families = sorted({BUILD_CHECK, *(test.check.id.partition("[")[0] for test in tests)})
    for name in lab.settings.weights:
        if name in lab.settings.structure:
            yield fault(f"rubric.yaml: give `{name}` its weight under `structure`, not `weights`.")
        elif name not in families and all(name != test.check.id for test in tests):
            yield fault(f"rubric.yaml: `weights` has no check `{name}`. {suggest(name, families)}")
    for suite, settings in lab.settings.suites.items():
        names = [
            t.check.id.partition("::")[2] for t in tests if t.check.id.startswith(f"{suite}::")
        ]
        for pattern in settings.checks:
            if not any(is_named(name, [pattern]) for name in names):
                advice = suggest(pattern, [test.name for test in tests])
                yield fault(f"rubric.yaml: the suite `{suite}` has no test `{pattern}`. {advice}")


def lint_tests(lab: Lab) -> Iterator[Diagnostic]:
    texts = _test_files(lab, ".py")
    for path, tree in _trees(texts):
        yield from lint_python(path, tree, texts)
    for path, text in _test_files(lab, ".yaml", ".yml").items():
        yield from lint_yaml(path, text)


def audit_comparing(lab: Lab) -> Iterator[Diagnostic]:
    """Find cases that are compared otherwise in public than in hiding.

    Settings are easily written in one of the two folders only.
    """
    ways: dict[bool, set[tuple[object, ...]]] = {True: set(), False: set()}
    for entry in lab_cases(lab):
        if not entry.case.plan:
            ways[entry.public].add(tuple(getattr(entry.case, key) for key in _COMPARING))
    if all(ways.values()) and ways[True].isdisjoint(ways[False]):
        yield Diagnostic(
            "note",
            "Public cases compare output otherwise than hidden ones, so `grader check` may mislead."
            f" Settings in {in_reference(lab)} don't reach {in_template(lab)}.",
        )


def audit_chance(lab: Lab) -> Iterator[Diagnostic]:
    """Find tests that depend on chance.

    A few runs can miss a test that depends on the clock or on luck, but its source shows it.
    """
    for path, tree in _trees(_test_files(lab, ".py")):
        for line, call in _chancy_calls(tree):
            yield fault(
                f"{path}:{line}: `{call}()` differs from run to run, so the test is flaky. Use the "
                "`rng` fixture or a fixed value."
            )


def _test_files(lab: Lab, *endings: str) -> dict[str, str]:
    """Give the text of each file that is no program, by its path in the kit."""
    solutions = {source.name for work in references(lab).values() for source in work.sources}
    files = {f"reference/{name}": data for name, data in lab.shared.items()}
    for place, folder in ((in_reference, lab.reference), (in_template, lab.template)):
        names = without_samples(folder).keys() - solutions - lab.support.keys()
        own = (name for name in sorted(names) if not lies_in(name, lab.suite_paths))
        files |= {place(lab, name): folder[name] for name in own}
    return {path: decode(data) for path, data in files.items() if path.endswith(endings)}


def _trees(texts: Mapping[str, str]) -> Iterator[tuple[str, ast.Module]]:
    for path, text in texts.items():
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError):
            continue  # collecting the tests reports it
        yield path, tree


def _chancy_calls(tree: ast.Module) -> Iterator[tuple[int, str]]:
    nodes = list(ast.walk(tree))
    imported: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            imported |= {a.asname or a.name: a.name for a in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    for node in nodes:
        if isinstance(node, ast.Call):
            first, dot, rest = ast.unparse(node.func).partition(".")
            name = f"{imported.get(first)}{dot}{rest}"
            unseeded = not node.args and not node.keywords
            if _CHANCY.fullmatch(name) or (unseeded and _CHANCY_UNLESS_SEEDED.fullmatch(name)):
                yield node.lineno, name


def audit_promise(lab: Lab, outcome: Outcome) -> Iterator[Diagnostic]:
    """Compare the public share that the rubric states with the real one.

    Students have no hidden tests to count, so what they are told rests on the rubric alone.
    """
    truth = score(lab, Submission(""), outcome)
    told = score(lab, Submission(""), outcome, public_only=True)
    public = sum((c.possible for c in truth.checks if c.result.check.public), Fraction(0))
    hidden = truth.correctness_possible - public
    causes = "\n".join(_unmet_expectations(lab, truth, told))
    if told.undecided != hidden:
        yield fault(
            f"`grader check` tells students that hidden tests decide {figure(told.undecided)} "
            f"points, but they decide {figure(hidden)}.",
            causes,
        )
    elif _table(truth) != _table(told):
        yield Diagnostic(
            "note", "The handout's marking table is not how points really divide.", causes
        )


def _table(points: Score) -> list[list[Fraction]]:
    return [[tally.possible for tally in part.criteria] for part in points.parts]


def _unmet_expectations(lab: Lab, truth: Score, told: Score) -> Iterator[str]:
    for part in told.parts:
        where = f" of part `{part.id}`" if len(told.parts) > 1 else ""
        for tally in part.criteria:
            cell = [
                each.result.check.public
                for each in truth.checks
                if (each.result.check.part, each.result.check.criterion) == (part.id, tally.id)
                and each.possible
            ]
            if tally.by_hand or tally.id == BUILD_CRITERION or not all(cell):
                continue
            if not cell:
                yield (
                    f"No test counts under `{tally.id}`{where}. Give a hidden one `criterion: "
                    f"{tally.id}`, or give the lab its own `criteria` without that."
                )
            elif lab.settings.criteria[tally.id].public != 100:
                yield (
                    f"All tests under `{tally.id}`{where} are public. Add a hidden one, or give "
                    "that criterion `public: 100`."
                )


_TEST_FILE = re.compile(r"(?:test_.*|.*_test)\.py")  # as pytest finds them
_KEY_OF_A_CASE = re.compile(r"^[ {-]{1,40}(?:call|steps|input|returns):", re.MULTILINE)
_Definition = ast.FunctionDef | ast.ClassDef


def lint_python(path: str, tree: ast.Module, texts: Mapping[str, str]) -> Iterator[Diagnostic]:
    """Find mistakes in a file of tests.

    `texts` are all of the lab's files of tests, any of which may import this one.
    """
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple) and node.test.elts:
            yield fault(
                f"{path}:{node.lineno}: this assert can't fail, since a tuple is always true. "
                "Take away the brackets: `assert condition, message`."
            )
        elif isinstance(node, ast.Module | ast.ClassDef):
            yield from _redefined(path, node)
    name = posixpath.basename(path)
    if _TEST_FILE.fullmatch(name) or not any(map(_takes_student, ast.walk(tree))):
        return
    imported = re.compile(rf"^\s*(?:from|import) .*\b{re.escape(name[:-3])}\b", re.MULTILINE)
    if not any(map(imported.search, texts.values())):
        yield fault(f"{path}: its tests are never run. Name the file test_*.py.")


def lint_yaml(path: str, text: str) -> Iterator[Diagnostic]:
    if not is_case_file(path) and _KEY_OF_A_CASE.search(text):
        yield Diagnostic(
            "note", f"{path} is not read as cases. If it should be, name it cases*.yaml."
        )


def _redefined(path: str, scope: ast.Module | ast.ClassDef) -> Iterator[Diagnostic]:
    lines: dict[str, int] = {}
    for node in scope.body:
        if isinstance(node, _Definition) and node.name.startswith(("test", "Test")):
            if node.name in lines:
                yield fault(
                    f"{path}:{lines[node.name]}: `{node.name}` is never run, since line "
                    f"{node.lineno} defines it again. Rename one."
                )
            lines[node.name] = node.lineno


def _takes_student(node: ast.AST) -> bool:
    is_test = isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    return is_test and any(isinstance(n, ast.arg) and n.arg == "student" for n in ast.walk(node))


def audit_style(lab: Lab) -> Iterator[Diagnostic]:
    style = lab.settings.style
    if not lab.settings.split.style:
        return
    for each in map(language, lab.languages):
        if guide_of(each.syntax) is None:
            yield fault(
                f"Style can't be judged in {each.title}, so any attempt would get all its points. "
                "Give this lab `split: {style: 0}`."
            )
    if style.comments.count_stub_comments or not style.comments.weight:
        return
    comments = style.comments.model_copy(update={"count_stub_comments": True})
    lenient = style.model_copy(update={"comments": comments})
    for name, work in stubs(lab).items():
        now, counted = (
            sum(
                f.affected
                for f in find_faults(language(name).syntax, work.sources, work.sources, rules)
            )
            for rules in (style, lenient)
        )
        if counted < now:
            yield Diagnostic(
                "note",
                f"{in_template(lab, work.main.name)} supplies comments, and those earn nothing: a "
                "student who keeps them and adds none loses points. Turn them into TODOs, or set "
                "`style: {comments: {count_stub_comments: true}}`.",
            )
