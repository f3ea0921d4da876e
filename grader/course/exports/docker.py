"""This module helps a machine that has no sandbox to grade in a container."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from grader.core.disk import write_whole
from grader.course.exports.wheel import DISTRIBUTION, build_wheel
from grader.kit.load import bundled_root, find_rubric


def write_context(folder: Path) -> str:
    """Write what `docker build` needs to make an image of this grader, and give the command."""
    name, wheel = build_wheel()
    for earlier in folder.glob(f"{DISTRIBUTION}-*.whl"):
        earlier.unlink()
    write_whole(folder / name, wheel)
    write_whole(folder / "Dockerfile", (bundled_root() / "Dockerfile").read_bytes())
    return _build_command(folder)


def advice(words: Sequence[str], paths: Sequence[Path | None], out_dir: Path) -> str:
    """Give the commands that do in a container what `words` asked for, with its `paths`."""
    commands = [
        _line(["grader", "export", "docker", "--out", str(out_dir)]),
        _build_command(out_dir / "docker"),
        _line(_run_command(words, [each for each in paths if each])),
    ]
    listed = "".join(f"\n  {each}" for each in commands)
    return f"To grade safely with Docker, run these; the first two are needed once:{listed}"


def _run_command(words: Sequence[str], paths: Sequence[Path]) -> list[str]:
    here = Path.cwd()
    rubric = find_rubric(here)
    mounts = {rubric.parent if rubric else here: "/course"}

    def inside(path: Path) -> str:
        path = path.resolve()
        if not any(map(path.is_relative_to, mounts)):
            mounts[path if path.is_dir() else path.parent] = f"/mnt/{len(mounts)}"
        top = next(filter(path.is_relative_to, mounts))
        return "/".join([mounts[top], *path.relative_to(top).parts])

    def moved(word: str) -> str:
        flag, sign, value = word.partition("=") if word.startswith("--") else ("", "", word)
        if Path(value) not in paths:
            return word
        path = Path(value)
        is_below = not path.is_absolute() and path.resolve() == here.joinpath(path)
        place = path.as_posix() if is_below else inside(path)
        return f"{flag}{sign}{place}"

    arguments = [words[0], *map(moved, words[1:])]
    options = ["--rm", "--init", "-w", inside(here)]
    if sys.platform == "linux":  # or the files that it writes would be root's
        options += ["--user", f"{os.getuid()}:{os.getgid()}"]
    volumes = [word for path, place in mounts.items() for word in ("-v", f"{path}:{place}")]
    return ["docker", "run", *options, *volumes, DISTRIBUTION, *arguments]


def _build_command(folder: Path) -> str:
    return _line(["docker", "build", "-t", DISTRIBUTION, str(folder)])


def _line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
