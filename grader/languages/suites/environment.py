"""This gives a course's own commands the programs that they would find in a plain run."""

from __future__ import annotations

import os

from grader.core.model import Files
from grader.kit.lab import Lab
from grader.languages import HOST_LANGUAGE, language, language_of
from grader.languages.suites.base import SuiteTask, Tools
from grader.sandbox.job import Runner

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# For a compiler's stand-in: the limit on each program of a course's command is not meant for it.
UNLIMITED = 'ulimit -S -t "$(ulimit -H -t)"'
SYSTEM_PROGRAMS = ("/usr/bin", "/bin")
SYSTEM_RUNTIMES = (
    *SYSTEM_PROGRAMS,
    "/usr/lib",
    "/usr/libexec",
    "/usr/share",
    "/usr/include",
    "/etc/perl",
)


def tools_for(lab: Lab, language_id: str, runner: Runner) -> Tools:
    """Gather the system's programs, the language's, and the interpreter that tests are in."""
    if not runner.can_fork:  # nothing is confined, and the machine's own PATH serves
        return Tools(env={"PATH": os.environ.get("PATH", os.defpath)})
    languages = dict.fromkeys([HOST_LANGUAGE, language_id])
    found = [language(each).suite_support.tools(lab, runner) for each in languages]
    path = [folder for tools in found for folder in tools.path]
    env = {name: value for tools in found for name, value in tools.env.items()}
    env |= {"PATH": ":".join([*path, SYSTEM_PATH]), "OPENSSL_CONF": os.devnull}
    readable = [folder for tools in found for folder in tools.readable]
    return Tools(tuple(dict.fromkeys([*SYSTEM_RUNTIMES, *readable])), env=env)


def whole_folder(task: SuiteTask) -> Files:
    """Lay the work into the course's folder, with hidden code concealed where that can be."""
    sources = {each.name: each.text.encode(errors="replace") for each in task.work.sources}
    files = {**task.work.data, **task.course, **sources}
    for name in task.hidden:
        if (written_in := language_of(name)) and (task.by_student or name not in sources):
            files[name] = written_in.suite_support.concealed(name, files[name])
    return files
