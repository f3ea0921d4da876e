"""This finds the C or C++ compiler on PATH, and the folders that it can't work without."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.languages.base import ToolchainMissing
from grader.languages.compiled.build_cache import Tool

_ONCE_WARNINGS = (
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
    "return-type",
)
_WRAPPERS = ("ccache", "sccache", "distcc", "icecc")  # they write elsewhere, or use the network
_PARTS = ("cc1", "cc1plus", "collect2", "as", "ld", "ld.gold", "addr2line")
_LINKED = ("crt1.o", "crtbegin.o", "libc.so", "libc.so.6", "libm.so.6")
_LOADED = ("libstdc++.so", "libgcc_s.so.1", "libasan.so")
_TOO_WIDE = ("/", "/usr", "/usr/lib", "/lib", "/usr/bin", "/bin", "/etc")
_SEARCH_LIST = re.compile(r"(?s)#include <\.\.\.> search starts here:\n(.*?)End of search list")


@dataclass(frozen=True)
class Compiler:
    path: str
    language: str  # as `-x` names it
    standard_flag: str

    @cached_property
    def version(self) -> str:
        return self._ask("--version").partition("\n")[0]

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version

    @cached_property
    def flags(self) -> tuple[str, ...]:
        """Ask for plain diagnostics, line tables, and a language that is alike on every machine.

        A lab's own flags come after these, and so override them.
        """
        if self.is_clang:
            own = ["-fno-caret-diagnostics", "-ferror-limit=10", "-Qunused-arguments"]
        else:
            own = ["-fno-diagnostics-show-caret", "-fmax-errors=10"]
        own += ["-gdwarf-4", "-g1"]  # addr2line misreads the file names of version 5
        return ("-pipe", "-fdiagnostics-color=never", *own, *self._dialect_flags)

    @cached_property
    def _dialect_flags(self) -> list[str]:
        """Give the flags that make the language the same everywhere.

        ARM's `char` is unsigned and its products are fused, and GCC 15 moved on to C23.
        """
        flags = [self.standard_flag, "-fsigned-char", "-ffp-contract=off"]
        if self.language != "c":
            return flags
        # GCC 14 and Clang 16 made errors of slips that were warnings before.
        if self.is_clang:
            return [*flags, *(f"-Wno-error={name}" for name in _ONCE_WARNINGS)]
        is_for_cpp_only = " is valid for " in self._preprocess("-fpermissive")
        return flags if is_for_cpp_only else [*flags, "-fpermissive"]

    def fill_flags(self, junk: bool) -> list[str]:
        """Give unset variables zero or a fixed junk value, so that every run is alike."""
        if not self._can_fill:
            return []
        return [f"-ftrivial-auto-var-init={'pattern' if junk else 'zero'}"]

    @cached_property
    def _can_fill(self) -> bool:
        return bool(_SEARCH_LIST.search(self._preprocess("-ftrivial-auto-var-init=zero")))

    @cached_property
    def link_flags(self) -> tuple[str, ...]:
        if sys.platform != "linux":
            return ()
        own = [folder for folder in self.libraries if not folder.startswith(("/usr/lib", "/lib"))]
        return ("-lm", "-ldl", *(f"-Wl,-rpath,{folder}" for folder in own))

    @cached_property
    def gold_specs(self) -> bytes:
        """Give GCC's settings for gold, which links several times faster; empty if it can't be
        used.

        Gold lists every folder on its search path, so the path must hold only readable ones.
        """
        # Only the system's own pair is known to agree on options and folders.
        usable = all(
            Path(path).resolve().parent == Path("/usr/bin")
            for path in (self.path, self.parts.get("ld.gold", ""))
        )
        if (
            self.is_clang
            or not usable
            or not re.fullmatch(r"[\w./+-]+", "".join(self._link_folders))
        ):
            return b""
        folders = " ".join(f"-L{folder}" for folder in self._link_folders)
        return f"*link_libgcc:\n-nostdlib {folders}\n\n".encode()

    @cached_property
    def parts(self) -> dict[str, str]:
        """Give the programs that it starts, and the one that turns addresses into lines."""
        answers = {name: self._ask(f"-print-prog-name={name}").strip() for name in _PARTS}
        return {name: path for name, said in answers.items() if (path := shutil.which(said))}

    @cached_property
    def libraries(self) -> tuple[str, ...]:
        """Give the folders of the compiler's own libraries, which a built program loads."""
        return self._folders_of(_LOADED)

    @cached_property
    def _link_folders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.libraries, *self._folders_of(_LINKED)]))

    def _folders_of(self, names: Sequence[str]) -> tuple[str, ...]:
        answers = [self._ask(f"-print-file-name={name}").strip() for name in names]
        files = [Path(answer) for answer in answers if os.path.isabs(answer)]
        return _narrow(folder for file in files for folder in (file.parent, file.resolve().parent))

    @cached_property
    def tool(self) -> Tool:
        programs = [self.path, *self.parts.values()]
        listed = _SEARCH_LIST.search(self._preprocess())
        headers = [Path(line.strip()) for line in listed[1].splitlines()] if listed else []
        # Clang finds GCC's libraries by listing their versions.
        versions = [Path(each).parent for each in self._link_folders if "/gcc/" in each]
        readable = _narrow([*map(Path, programs), *headers, *versions, *_beside(programs)])
        env = {"LC_ALL": "C"}
        if sys.platform == "linux":
            env["PATH"] = os.pathsep.join(dict.fromkeys(map(os.path.dirname, programs)))
        return Tool((*readable, *self._link_folders), env)

    def _preprocess(self, *flags: str) -> str:
        return self._ask(*flags, "-E", "-v", "-x", self.language, os.devnull)

    def _ask(self, *arguments: str) -> str:
        return ask(self.path, *arguments)


def ask(*command: str) -> str:
    """Ask a tool about itself. No student's file is involved, so no sandbox is needed."""
    kept = ("PATH", "LD_LIBRARY_PATH") if sys.platform == "linux" else os.environ
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={name: os.environ[name] for name in kept if name in os.environ} | {"LC_ALL": "C"},
            encoding="utf-8",
            errors="replace",
            timeout=120,
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolchainMissing(f"{command[0]} does not run ({error}). Install it again.") from None


@functools.cache
def find_compiler(
    names: Sequence[str], language: str, standard_flag: str, search_path: str
) -> Compiler | None:
    for name in names:
        for folder in search_path.split(os.pathsep):
            path = shutil.which(name, path=folder) if os.path.isabs(folder) else None
            if path and Path(path).resolve().stem not in _WRAPPERS:
                return Compiler(path, language, standard_flag)
    return None


def install_advice(*, apt: str, dnf: str, mac: str, windows: str) -> str:
    commands = {"darwin": mac, "win32": windows}
    linux = f"sudo dnf install {dnf}" if shutil.which("dnf") else f"sudo apt install {apt}"
    return f"Install it with `{commands.get(sys.platform, linux)}`, then try again."


def _beside(programs: Sequence[str]) -> Iterator[Path]:
    """List the folders that go with a compiler.

    A toolchain outside /usr, such as conda's, keeps its own shared libraries.
    """
    for program in programs:
        folder = Path(program).resolve().parent
        if folder.name == "bin":
            yield from (folder.parent / name for name in ("lib", "lib64", "libexec/gcc"))
            yield from folder.glob("*.cfg")
        else:
            yield folder


def _narrow(paths: Iterable[Path]) -> tuple[str, ...]:
    resolved = (str(path.resolve()) for path in paths if path.exists())
    return tuple(path for path in dict.fromkeys(resolved) if path not in _TOO_WIDE)
