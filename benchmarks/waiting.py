"""What a person waits for: a check under `--watch`, and work that never ends."""

from __future__ import annotations

import subprocess
import time
from pathlib import Path

import ours
from measure import BenchmarkError

_JAVA = "public class ThirtyOne { public int findWinner(String[] h) { for (;;) { %s } } }\n"
_CPP = (
    "#include <string>\n#include <vector>\n#include <unistd.h>\n"
    "class ThirtyOne { public: int findWinner(std::vector<std::string> h) { for (;;) { %s } } };\n"
)
_PYTHON = "import time\nclass ThirtyOne:\n  def findWinner(self, h):\n    while True: %s\n"
ENDLESS = {
    ("python", "loops"): _PYTHON % "pass",
    ("python", "sleeps"): _PYTHON % "time.sleep(1)",
    ("cpp", "loops"): _CPP % "",
    ("cpp", "sleeps"): _CPP % "sleep(1);",
    ("java", "loops"): _JAVA % "",
    ("java", "sleeps"): _JAVA % "try { Thread.sleep(1000); } catch (Exception e) {}",
}


def watched(kit: Path, work: Path, out: Path, saves: int) -> list[float]:
    """The seconds from each save to the end of the check that follows it."""
    command = [ours.PROGRAM, "check", work, "--watch", "--out", out]
    with subprocess.Popen(command, cwd=kit, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            moments = []
            for number in range(saves + 1):
                began = time.perf_counter()
                if number:
                    work.write_text(f"{work.read_text()}# Save {number}.\n")
                if not any(line.startswith("Watching") for line in process.stdout):
                    raise BenchmarkError("`grader check --watch` ended.")
                moments.append(time.perf_counter() - began)
                time.sleep(0.1)
            return moments[1:]
        finally:
            process.terminate()
