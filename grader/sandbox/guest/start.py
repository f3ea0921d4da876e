"""This chooses what a Python job does."""

from __future__ import annotations

import contextlib
import importlib
import marshal
import os
import site
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import calls, chance, plays, script, steady

NOT_STARTED = "grader could not start the job: "
RUNNERS = "_runners"  # the name of the package of a language's suite runners
# A plain interpreter has loaded these before it looks at the program's folder.
_ALWAYS_LOADED = "__main__ _guest abc codecs encodings genericpath io os site stat".split()
_OWN_FRAMES = 12
_FRAMES_PER_MB = 4000


def _probe() -> int:
    """Succeed where the guards let a job use its own folder."""
    with open("probe", "wb"):
        return 0


def preload(packages: str, runners: str, *modules: str) -> None:
    """Do in a launcher what each of its jobs would begin with."""
    _import_all(packages, runners, *modules)
    for name in modules:
        if name.startswith(RUNNERS) and hasattr(sys.modules.get(name), "warm_up"):
            with contextlib.suppress(Exception):
                sys.modules[name].warm_up()


def _import_all(packages: str, runners: str, *modules: str) -> None:
    """Import modules from the lab's `packages`, and from the folder of a language's `runners`.

    A module that fails here fails again when the job needs it, and the job can say so.
    """
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    os.environ.setdefault("MPLBACKEND", "Agg")
    os.environ["MPLCONFIGDIR"] = os.path.join(packages, "matplotlib-settings")
    sys.dont_write_bytecode = True
    steady.fix_entropy()  # numpy seeds itself as it is imported
    if packages and packages not in sys.path:
        sys.path.append(packages)
    if RUNNERS not in sys.modules:
        sys.modules[RUNNERS] = ModuleType(RUNNERS)
        sys.modules[RUNNERS].__path__ = [runners]
        sys.modules["grader.sandbox.guest"] = sys.modules[__name__.partition(".")[0]]
    for name in modules:
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def _run_suite(runner: str, *preloaded: str) -> int:
    folder = sys.path.pop(0)  # no file of the student's may stand in for the runner's
    _import_all(*preloaded)
    module = importlib.import_module(runner)
    sys.path.insert(0, folder)
    return int(module.main())


GUESTS: dict[str, Callable[..., int]] = {
    "calls": calls.serve,
    "script": script.run,
    "play": plays.play_once,
    "plays": plays.serve,
    "probe": _probe,
    "suite": _run_suite,
}


def run_guest(stack_mb: int, name: str, *arguments: Any) -> int:
    sys.dont_write_bytecode = True
    site.setquit()  # beginners call exit()
    site.sethelper()
    sys.path.insert(0, os.getcwd())
    chance.begin_job()
    _yield_to_own_modules()
    sys.setrecursionlimit(stack_mb * _FRAMES_PER_MB if stack_mb > 8 else 1000 + _OWN_FRAMES)
    return GUESTS[name](*arguments)


def _yield_to_own_modules() -> None:
    """Forget modules that the student has too.

    A student's `random.py` comes before the library's, though we have loaded that already.
    """
    own = {
        name.removesuffix(".py")
        for name in os.listdir()
        if name.endswith(".py") or os.path.isfile(f"{name}/__init__.py")
    }
    if own := own.intersection(sys.modules).difference(_ALWAYS_LOADED, sys.builtin_module_names):
        for name in [name for name in sys.modules if name.partition(".")[0] in own]:
            del sys.modules[name]


def main(orders: str) -> None:
    """Run a job for the portable runner, which starts an interpreter for each."""
    steady.fix_hashes()
    os._exit(run_guest(*marshal.loads(bytes.fromhex(orders))))
