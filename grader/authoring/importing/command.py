"""This turns the course's command into suites, so that every step of it that tests is a check.

A step that starts a runner of ours gets a suite for that runner. The other steps stay the course's
own, in one suite for the runner `steps`.
"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from grader.authoring.importing.plain_runs import PlainRun, PlainRuns
from grader.authoring.importing.request import Request, WhichCommand
from grader.core.errors import UsageError
from grader.core.text import clip
from grader.languages import HOST_LANGUAGE, language
from grader.languages.suites import recipes
from grader.languages.suites.importing import Assignment, Call, Importer, Proposal, Trace
from grader.languages.suites.recipes import Step

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TEST_GOAL = re.compile(
    r"(?m)^((?:[\w-]*[_-]|run|unit)?(?:tests?|check|grade))(?: [^\n:=.]*)?:(?!=)"
)
_MOST_GOALS = 12
_FINDS_LEAKS = re.compile(r"-fsanitize=.*(?:address|leak)")
_SCRIPT = re.compile(r"(?i)(?:run[_-]?)?(?:tests?|check|grade)[\w-]*(?:\.sh)?|autograder\.py")
_COMPOUND = re.compile(r"\b(?:for|while|if|case|until)\b|[(){}`#]|\|\||<<")
_HARMLESS_END = re.compile(r"\s*(?:2>&1|2?> */dev/null|\|\| *(?:true|exit \d+)|\| *tee \S+)\s*$")


@dataclass
class Plan:
    """These are the suites that stand for a command."""

    proposals: list[Proposal]
    trace: Trace
    command: str = ""
    solution: PlainRun | None = None
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def as_steps_alone(self, assignment: Assignment) -> Plan | None:
        """Give the plan that runs the whole command as it stands, if this one does not."""
        if not self.trace.is_given or all(p.suite["runner"] == "steps" for p in self.proposals):
            return None
        whole = replace(self, trace=_with_own_steps(self.trace, self.steps, assignment))
        return replace(whole, proposals=[_steps_suite(assignment, self, [], self.solution)])


def plan_for(assignment: Assignment, language_id: str, runs: PlainRuns, request: Request) -> Plan:
    """Propose the suites for a command.

    Raises WhichCommand, or UsageError if the solution fails the command.
    """
    importers = [
        language(each).import_support for each in dict.fromkeys([language_id, HOST_LANGUAGE])
    ]
    trace = Trace([], [], False, "", runs.ask)
    command, is_given = request.command, bool(request.command)
    if not command:
        if found := importers[0].suites_without_command(assignment):
            return Plan(found, trace)
        command, is_given = _evident_command(assignment, importers, trace, request)
    plain = importers[0].plain_form(command)
    solution = runs.run(plain)
    for other in importers[0].other_forms(plain) if not is_given else ():
        if solution.code != 0 and (again := runs.run(other)).code == 0:
            plain, solution = other, again
    if solution.code != 0:
        raise UsageError(_why_not(command, solution, request))
    lines = _lines_of(plain)
    steps = runs.trace(lines, [name for each in importers for name in each.programs])
    settings = " ".join(re.findall(r"\b[A-Z_]+=\S+(?= )", plain))
    trace = Trace(
        [
            call
            for top in steps
            for step in top.walk()
            for call in _calls_in(step)
            if recipes.is_builder(call.words)
        ],
        lines,
        is_given,
        solution.printed,
        lambda words, folder: runs.ask(words, folder, settings),
    )
    plan = Plan([], trace, plain, solution, steps)
    taken, others = [], []
    for step in _test_steps(assignment, steps, importers):
        if fitting := _suites_for(assignment, step, importers, trace):
            plan.proposals += (
                each for each in fitting if each.suite not in [p.suite for p in plan.proposals]
            )
            taken.append(step)
        else:
            others.append(step)
    plan.proposals = importers[0].joined(plan.proposals)
    if others:
        plan.trace = _with_own_steps(trace, others, assignment)
        printed = "".join(each.all_printed for each in others)
        if any(_FINDS_LEAKS.match(word) for call in trace.builds for word in call.words):
            plan.notes.append(
                "The sanitizer's search for leaks can't run in the sandbox, so a leak fails none "
                "of your own steps. valgrind's can."
            )
        plan.proposals.append(
            _steps_suite(assignment, plan, taken, replace(solution, printed=printed))
        )
    if not plan.proposals:
        raise UsageError(f"`{command}` builds or tidies, and runs no test. Name one that does.")
    return plan


def _with_own_steps(trace: Trace, steps: Sequence[Step], assignment: Assignment) -> Trace:
    lines = [each.line for step in steps for each in step.walk()]
    named = (assignment.find(word) for line in lines for word in line.split())
    scripts = [assignment.text(name) for name in named if name and name.endswith(".sh")]
    return replace(trace, own_steps=[*lines, *scripts])


def _evident_command(
    assignment: Assignment, importers: Sequence[Importer], trace: Trace, request: Request
) -> tuple[str, bool]:
    """Give the command, and whether it is the course's own.

    None is made up while the folder shows any sign of having its own.
    """
    makefile = next((assignment.text(name) for name in _MAKEFILES if name in assignment.files), "")
    goals = list(dict.fromkeys(_TEST_GOAL.findall(makefile)))[:_MOST_GOALS]
    running = [goal for goal in goals if _runs_tests(trace.run(["make", "-n", "-B", goal], ""))]
    for goal in ("test", "check"):
        if goal in running:
            return f"make {goal}", True
    own = [*(f"make {goal}" for goal in running), *_scripts(assignment)]
    if len(own) == 1 and not own[0].startswith("cd "):
        return own[0], True
    usual = (each.usual_command(assignment, trace) for each in importers)
    if not own and (command := next(filter(None, usual), None)):
        return command, command.startswith("make")
    raise WhichCommand(request, own)


def _scripts(assignment: Assignment) -> Iterator[str]:
    """Give the commands that start the course's scripts which are named as if they tested."""
    for name, content in assignment.files.items():
        folder, file = posixpath.split(name)
        if name in assignment.written or not _SCRIPT.fullmatch(file):
            continue
        is_shell = file.endswith(".sh") or re.match(rb"#!.*sh\b", content)
        if is_shell or (file == "autograder.py" and b"JSONTestRunner" not in content):
            command = shlex.join(["bash" if is_shell else "python", file])
            yield f"cd {shlex.quote(folder)} && {command}" if folder else command


def _runs_tests(dry_run: tuple[int, str]) -> bool:
    lines = dry_run[1].replace("\\\n", " ").split("\n") if dry_run[0] == 0 else []
    return any(not recipes.only_prepares(line) for line in lines if not line.startswith("make"))


def _why_not(command: str, run: PlainRun, request: Request) -> str:
    ending = "did not end in time" if run.code is None else f"ended with the exit code {run.code}"
    said = "\n".join(f"    {clip(line, 200)}" for line in run.printed.strip().split("\n")[-25:])
    remedy = "Mend the solution, or install what the tests need."
    if not request.command:
        example = replace(request, command="COMMAND").as_command()
        remedy += f" If they are run in another way, say how:\n\n    {example}"
    return (
        f"The solution does not pass its tests here, so nothing was added. `{clip(command, 300)}` "
        f"{ending}:\n{said}\n{remedy}"
    )


def _lines_of(command: str) -> list[str]:
    """Cut a plain list of commands into its steps. Anything cleverer is one step."""
    bare = re.sub(
        r"""'[^']*'|"[^"]*"|\\.""", lambda found: "_" * len(found[0]), command, flags=re.S
    )
    if _COMPOUND.search(bare):
        return [command.strip()]
    cuts = [found.span() for found in re.finditer(r"&&|;|\n", bare)]
    starts, ends = [0, *(end for _, end in cuts)], [*(start for start, _ in cuts), len(command)]
    return [
        line
        for start, end in zip(starts, ends, strict=True)
        if (line := command[start:end].strip())
    ]


def _calls_in(step: Step) -> Iterator[Call]:
    folder, line = step.folder, step.line
    while _HARMLESS_END.search(line):
        line = _HARMLESS_END.sub("", line)
    for words in recipes.commands_in(line):
        if words[0] == "cd" and words[1:]:
            folder = posixpath.normpath(posixpath.join(folder, words[1])).removeprefix(".")
        yield Call(words, folder)


def _test_steps(
    assignment: Assignment, steps: Sequence[Step], importers: Sequence[Importer]
) -> Iterator[Step]:
    """Look inside make, and inside a script that only builds and starts runners of ours."""
    programs = {name for each in importers for name in each.programs}
    for step in steps:
        if recipes.only_prepares(step.line) or (
            step.inner and _only_starts(assignment, step, programs)
        ):
            yield from _test_steps(assignment, step.inner, importers)
        else:
            yield step


def _only_starts(assignment: Assignment, step: Step, programs: set[str]) -> bool:
    calls = [call for call in _calls_in(step) if not recipes.is_preparation(call.words)]
    words = (
        [word for word in calls[0].words if word not in ("sh", "bash")] if len(calls) == 1 else []
    )
    script = assignment.find(words[0], calls[0].folder) if words else None
    if not script or not (script.endswith(".sh") or b"sh" in assignment.files[script][:20]):
        return False
    lines = assignment.text(script).replace("\\\n", " ").split("\n")
    commands = [words for line in lines for words in recipes.commands_in(line)]
    is_plain = all(recipes.is_preparation(each) or each[0] in programs for each in commands)
    inner = (each for each in step.inner if not recipes.only_prepares(each.line))
    return is_plain and all(
        re.search(r"(?i)junit|pytest|unittest|doctest|^mvn|^gradle", e.line) for e in inner
    )


def _suites_for(
    assignment: Assignment, step: Step, importers: Sequence[Importer], trace: Trace
) -> list[Proposal] | None:
    calls = [call for call in _calls_in(step) if not recipes.is_preparation(call.words)]
    if len(calls) != 1 or any(set(word) <= set("<>&") for word in calls[0].words if word):
        return None
    found = (
        each.suites_for(assignment, calls[0], replace(trace, printed=step.all_printed))
        for each in importers
    )
    proposals = next(filter(None, found), None)
    for each in proposals or ():
        if each.is_one_program:
            each.printed = step.all_printed
    return proposals


def _steps_suite(
    assignment: Assignment, plan: Plan, taken: Sequence[Step], solution: PlainRun | None
) -> Proposal:
    """Propose the suite for the course's own steps.

    Steps that other suites have taken are passed over, and so are those that the course's own
    solution fails, since its command lets them.
    """
    lines = [line for line in plan.trace.lines if line not in [each.line for each in taken]]
    every = [
        step
        for top in plan.steps
        for step in top.walk()
        if not step.inner or step.inner[0].line in step.line
    ]
    failing = [each.line for each in every if each.code and not recipes.only_prepares(each.line)]
    if failing:
        plan.notes.append(f"Not counted, as the solution fails it too: {'; '.join(failing[:5])}")
    skipped = [each.line for each in taken if each.line not in plan.trace.lines]
    suite = {
        "runner": "steps",
        "steps": lines,
        "leave_out": list(dict.fromkeys([*skipped, *failing])),
    }
    return Proposal(suite, "steps", printed=solution.printed if solution else "")


def shown(command: str) -> str:
    """Give a command without the long paths that one of our own making has."""
    return clip(re.sub(r"(?:/[\w.+-]+){2,}/", "", command), 300)
