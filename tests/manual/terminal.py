"""Playing a transcript in a real shell.

A line that starts with `$` is a command, as the manual has it. The lines below it are regular
expressions that its output must hold, and `[2]` is an exit code other than 0. A command that ends
in `&` runs until the transcript ends, and is waited for until it has printed those lines.
"""

import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass, field
from pathlib import Path

PATIENCE_SECONDS = 400


@dataclass
class Step:
    command: str
    is_in_background: bool
    expected: list = field(default_factory=list)
    exit_code: int = 0


def steps_of(transcript):
    steps = []
    for line in textwrap.dedent(transcript).replace("\\\n", "").strip().splitlines():
        if line.startswith("$ "):
            command = " ".join(line.removeprefix("$ ").removesuffix("&").split())
            steps.append(Step(command, is_in_background=line.endswith("&")))
        elif re.fullmatch(r"\[\d+\]", line):
            steps[-1].exit_code = int(line[1:-1])
        else:
            steps[-1].expected.append(line)
    return steps


class Terminal:
    def __init__(self, folder, logs):
        self.folder, self.logs = folder, logs
        # What is typed in place of the manual's words. {name} is a group of an earlier line.
        self.stand_ins = {}
        self.env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        self._seen, self._processes = {}, []

    def play(self, transcript):
        try:
            for step in steps_of(transcript):
                if step.command.startswith("cd "):
                    self.folder /= step.command.removeprefix("cd ")
                else:
                    self._run(step)
        finally:
            for process in reversed(self._processes):
                _stop(process)

    def _run(self, step):
        command = step.command
        for words, stand_in in self.stand_ins.items():
            if words in command:
                command = command.replace(words, stand_in.format(**self._seen))
        log = self.logs / f"{len(self._processes)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                ["bash", "-c", command],
                cwd=self.folder,
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._processes.append(process)
        if step.is_in_background:
            _wait_for_lines(process, log, step.expected)
        else:
            process.wait(PATIENCE_SECONDS)
        said = log.read_text(encoding="utf-8")
        print(f"$ {command}\n{said}")  # pytest shows it after a failure
        assert process.poll() == (None if step.is_in_background else step.exit_code), command
        for pattern in step.expected:
            found = re.search(pattern, said)
            assert found, f"`{command}` did not print: {pattern}"
            self._seen |= found.groupdict()


def _wait_for_lines(process, log, patterns):
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < give_up_at:
        said = log.read_text(encoding="utf-8", errors="replace")
        if all(re.search(each, said) for each in patterns):
            return
        time.sleep(0.05)


def _stop(process):
    process.send_signal(signal.SIGTERM)
    try:
        process.wait(60)
    finally:
        process.kill()
