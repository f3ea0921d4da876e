"""Turning C or C++ sources into a program."""

from __future__ import annotations

import os
import posixpath
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.errors import KitError
from grader.kit.lab import Lab
from grader.languages.base import Fault, ToolchainMissing, Work
from grader.languages.compiled import native_errors, precompiled, units
from grader.languages.compiled.compilers import Compiler, install_advice
from grader.languages.compiled.diagnostics import compile_failure
from grader.languages.compiled.drivers import driver_mismatch, staff_driver
from grader.languages.compiled.native_errors import OURS
from grader.languages.compiled.sanitizers import SANITIZE_FLAGS, program_spec
from grader.languages.compiled.workshop import (
    RUNTIME,
    Workshop,
    build_over_limit,
    staff_limits,
)
from grader.model import Failure, Files, Source
from grader.sandbox.job import Breach, Exit, Job, Meter, SandboxError
from grader.text import clip, decode

_PROGRAM = "program.exe" if sys.platform == "win32" else "program"
_SPECS = f"{OURS}.specs"
_GOLD_FLAGS = ("-fuse-ld=gold", "-fno-use-linker-plugin", f"-specs=./{_SPECS}")
_LINK_ONLY = ("-l", "-L", "-Wl,")
_EXHAUSTED: tuple[tuple[Breach, re.Pattern[str]], ...] = (
    ("memory", re.compile(r"(?m)^(?:\S+: out of memory|virtual memory exhausted|LLVM ERROR: out)")),
    ("disk", re.compile(r"File size limit exceeded|File too large|relocation (?:trunc|overflow)")),
)
_OUR_TROUBLE = re.compile(r"No space left on device|Disk quota exceeded|Killed signal terminated")
_TRIAL = {
    "c": '#include <stdio.h>\nint main(void) { return puts("") < 0; }\n',
    "c++": '#include <cstdio>\nint main() { return std::puts("") < 0; }\n',
}


@dataclass(frozen=True)
class Binary:
    path: Path
    sanitized: bool
    built_in: Path  # the folder that its line table names


def compile_support(
    shop: Workshop, compiler: Compiler, source: Path, flags: Sequence[str] = ("-c",)
) -> Path:
    """Compile a file of ours, once per runner. It may include the headers beside it."""

    def make() -> Path:
        files = {each.name: each.read_bytes() for each in (source, *source.parent.glob("*.h"))}
        name = source.stem + (".o" if "-c" in flags else ".so")
        language = "c" if source.suffix == ".c" else "c++"
        argv = [compiler.path, "-pipe", "-O1", "-fPIC", "-x", language, source.name, "-x", "none"]
        with shop.run(compiler.tool, [*argv, *flags, "-o", name], staff_limits(), files) as job:
            if job.exit != Exit(0):
                raise ToolchainMissing(
                    f"{compiler.path} can't compile the grader's own {source.name}. Check that it "
                    f"is installed whole. It said: {clip(job.text(job.stdout), 600)}"
                )
            return shop.take(job, name)

    return shop.once(("support", compiler, source, tuple(flags)), make)


class Builder:
    def __init__(self, work: Work, lab: Lab, shop: Workshop, compiler: Compiler) -> None:
        self.work, self.lab, self.shop, self.compiler = work, lab, shop, compiler
        # Programs are linked dynamically, whatever the rubric says: the runtime depends on it.
        self.flags = [f for f in lab.languages[work.language].flags if not f.startswith("-static")]
        self.always_sanitized = any(flag.startswith("-fsanitize=") for flag in self.flags)
        self.folders = [f[2:] for f in self.flags if f[:2] in ("-I", "-L") and os.path.isabs(f[2:])]
        special = any(flag.startswith(("-flto", "-fuse-ld", "-m32")) for flag in self.flags)
        use_gold = compiler.gold_specs and shop.shortcuts and not special
        self.gold = {_SPECS: compiler.gold_specs} if use_gold else {}
        self.driver = staff_driver(lab, work.language)
        self.sources = self._all_sources()
        self.names = [source.name for source in self.sources]

    def build(self, sanitize: bool) -> Binary:
        """Raises Fault if the student's code is to blame."""
        flags = self._compile_flags(sanitize)
        files, inputs, typed, readable = self._lay_out(flags)
        objects = self._runtime()
        argv = self._command(flags, inputs, objects)
        readable += [*self.folders, *(str(each.parent) for each in objects)]
        limits = self.lab.settings.limits
        tool = self.compiler.tool
        with self.shop.run(tool, argv, limits, files, readable=readable, typed=typed) as job:
            if job.exit == Exit(0):
                path = self.shop.take(job, f"{OURS}_{_PROGRAM}")
                path = path.rename(path.with_name(_PROGRAM))
                return Binary(path, sanitize or self.always_sanitized, job.folder)
            self.insist_on_toolchain(sanitize)
            raise Fault(self._failure(job))

    def insist_on_toolchain(self, sanitize: bool) -> None:
        """Before a student is blamed, see that a correct program builds and runs in this way."""
        key = ("trial", self.compiler, tuple(self.flags), sanitize)
        trouble = self.shop.once(key, lambda: self._try_toolchain(sanitize))
        if not trouble:
            return
        if sanitize:
            self.insist_on_toolchain(False)
            advice = install_advice(
                apt="libclang-rt-dev" if self.compiler.is_clang else "--reinstall build-essential",
                dnf="libasan libubsan",
                mac="xcode-select --install",
                windows="wsl --install",
            )
            raise ToolchainMissing(
                f"This lab needs AddressSanitizer, which does not work with {self.compiler.path}. "
                f"{advice} The trouble was: {trouble}"
            )
        if self.flags:
            raise KitError(
                f"rubric.yaml: the lab `{self.lab.id}` has the flags `{' '.join(self.flags)}`, "
                f"with which {self.compiler.path} can't build a correct program. Mend the flags. "
                f"The trouble was: {trouble}"
            )
        raise ToolchainMissing(f"{self.compiler.path} can't build a correct program: {trouble}")

    def _try_toolchain(self, sanitize: bool) -> str:
        name = f"trial{posixpath.splitext(self.names[0])[1]}"
        files = {name: _TRIAL[self.compiler.language].encode(), **self.gold}
        start = compile_support(self.shop, self.compiler, RUNTIME / "start.c")
        argv = self._command(self._compile_flags(sanitize), [name], [start])
        limits, readable = staff_limits(), [*self.folders, start.parent]
        with self.shop.run(self.compiler.tool, argv, limits, files, readable=readable) as job:
            if job.exit != Exit(0):
                return clip(job.text(job.stdout).strip(), 400) or "the compiler gave up"
            path = self.shop.take(job, f"{OURS}_{_PROGRAM}")
        libraries = (*self.compiler.libraries, *self.folders)
        spec = program_spec(path, sanitize or self.always_sanitized, limits, libraries)
        with self.shop.runner.start(spec) as job:
            job.wait(Meter.for_build(limits))
            said = clip(job.text(job.stderr).strip(), 400) or "the program did not run"
            return "" if job.exit == Exit(0) else said

    def _all_sources(self) -> list[Source]:
        """The student's, and whatever they need of the lab's support files."""
        language, sources = self.work.language, list(self.work.sources)
        others = [
            Source(name, decode(content))
            for name, content in self.work.data.items()
            if name in self.lab.support or units.is_unit(language, name)
        ]
        needs_main = not self.lab.languages[language].driver and not self.lab.signatures
        if needs_main and others and not any(map(units.has_main, sources)):
            mains = [s for s in others if units.is_unit(language, s.name) and units.has_main(s)]
            sources += [s for s in mains if s.name in self.lab.support or len(mains) == 1][:1]
        start = [*sources, *filter(None, [self.driver])]
        return sources + units.companions(language, start, [s for s in others if s not in sources])

    def _compile_flags(self, sanitize: bool) -> list[str]:
        own = [flag for flag in self.flags if not flag.startswith(_LINK_ONLY)]
        return [*self.compiler.flags, *own, *(SANITIZE_FLAGS if sanitize else ())]

    def _command(self, flags: list[str], inputs: list[str], objects: Sequence[Path]) -> list[str]:
        linking = [flag for flag in self.flags if flag.startswith(_LINK_ONLY)]
        if self.gold:
            flags = [*_GOLD_FLAGS, *flags]
        ours = [str(each) for each in objects]
        # The runtime's last constructor must follow the student's; MinGW runs them in reverse.
        inputs = [*ours, *inputs] if sys.platform == "win32" else [*inputs, *ours]
        output = ["-o", f"{OURS}_{_PROGRAM}", *linking, *self.compiler.link_flags]
        return [self.compiler.path, *flags, "-iquote", ".", *inputs, *output]

    def _runtime(self) -> list[Path]:
        return [compile_support(self.shop, self.compiler, RUNTIME / "start.c")]

    def _lay_out(self, flags: list[str]) -> tuple[Files, list[str], bytes, list[str]]:
        """Each unit is compiled through a file of ours, so no student's name is an argument."""
        files = self._student_files() | self.gold
        inputs, readable = [], []
        for index, unit in enumerate(units.units(self.work.language, self.sources)):
            text = f'#include "{unit.name}"\n'
            header = precompiled.header_for(self.shop, self.compiler, flags, unit.text)
            if header:
                text = f'#include "{header.as_posix()}"\n{text}'
                readable.append(str(header.parent))
            inputs.append(f"{OURS}_{index}.{self.work.language}")
            files[inputs[-1]] = text.encode()
        return files, inputs, b"", readable

    def _student_files(self) -> dict[str, bytes]:
        files = {
            name: content
            for name, content in self.work.data.items()
            if not name.startswith(OURS) and ".gch" not in name and not name.endswith(".pch")
        }
        files |= {s.name: f"{s.text}\n".encode(errors="replace") for s in self.sources}
        for source in self.sources if sys.platform == "linux" else ():
            for path, meant in units.includes(source, self.sources):
                if path not in files and not any(name.startswith(f"{path}/") for name in files):
                    target = posixpath.relpath(meant.name, posixpath.dirname(path) or ".")
                    files[path] = f'#include "{target}"\n'.encode()
        return files

    def _failure(self, job: Job) -> Failure:
        assert job.exit is not None
        output, limits = job.text(job.stdout), self.lab.settings.limits
        errors = native_errors.read_errors(output, self.names)
        own = [error for error in errors if error.file]
        if not own and not job.exit.breach and (trouble := _OUR_TROUBLE.search(output)):
            raise SandboxError(f"The compiler failed: {trouble[0]}.")
        if own and job.exit.breach in ("", "output"):
            return compile_failure(own, native_errors.REMEDIES)
        exhausted = (breach for breach, sign in _EXHAUSTED if sign.search(output))
        if breach := job.exit.breach or next(exhausted, ""):
            return build_over_limit(breach, limits)
        if failure := native_errors.link_failure(output, self.sources):
            return failure
        if self.driver:
            return driver_mismatch(output)
        return Failure("build", "Your code does not compile.", staff_detail=clip(output, 2000))
