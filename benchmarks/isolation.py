"""Start and end many Python jobs through our launcher: `isolation.py guarded|bare COUNT`.

Bare jobs still get their scratch folder, pipes and resource limits, but neither Landlock nor the
file broker, nor a seccomp filter and its listener. Namespaces are entered once, by the launcher.
"""

from __future__ import annotations

import os
import sys

from grader.kit.schema import Limits
from grader.sandbox import open_runner
from grader.sandbox.job import Exit, Meter, Spec
from grader.sandbox.linux import LinuxRunner, _Guards


def main(way: str, count: str) -> None:
    limits = Limits.model_construct()
    spec = Spec(limits, guest=("probe",), readable=(os.path.dirname(os.__file__),))
    with open_runner() as runner:
        assert isinstance(runner, LinuxRunner)
        if runner.risks:
            sys.exit(f"The guards are not all in force here: {'; '.join(runner.risks)}")
        guards = runner._guards if way == "guarded" else _Guards(0, False, False)
        for _ in range(int(count)):
            with runner._start(spec, guards) as job:
                job.wait(Meter.for_check(limits))
                if job.exit != Exit(0):
                    sys.exit(f"A job ended with {job.exit}")


if __name__ == "__main__":
    main(*sys.argv[1:])
