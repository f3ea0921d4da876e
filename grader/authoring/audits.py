"""The parts of `grader verify` that run nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from grader.authoring.diagnostics import Diagnostic, fault
from grader.authoring.handout import readme_name
from grader.authoring.lint import lint_python, lint_yaml
from grader.authoring.probing import Listed
from grader.authoring.regions import stale_stubs
from grader.authoring.solutions import in_reference, in_template, references, without_samples
from grader.core.model import BUILD_CHECK, Outcome, Score, Submission, figure
from grader.core.text import decode
from grader.engine.cases.reading import lab_cases
from grader.kit.lab import Lab
from grader.kit.schema import BUILD_CRITERION
from grader.kit.scoring import score
from grader.kit.suite_schema import is_named, lies_in
from grader.kit.yaml_file import suggest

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
    """A weight under a name that no check has would be ignored without a word."""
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
    """Settings are easily written in one of the two folders only."""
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
    """A few runs can miss a test that depends on the clock or on luck, but its source shows it."""
    for path, tree in _trees(_test_files(lab, ".py")):
        for line, call in _chancy_calls(tree):
            yield fault(
                f"{path}:{line}: `{call}()` differs from run to run, so the test is flaky. Use the "
                "`rng` fixture or a fixed value."
            )


def _test_files(lab: Lab, *endings: str) -> dict[str, str]:
    """The text of each file that is no program, by its path in the kit."""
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
    """Students have no hidden tests to count, so what they are told rests on the rubric alone."""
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
