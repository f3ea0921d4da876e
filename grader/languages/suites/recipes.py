"""This sees the steps inside a course's own command: make's recipes, and comparisons in scripts.

Stand-ins for `make`, `diff` and `cmp` run the real program, and mark where each step begins and
ends. The marks go to descriptor 9, which is the same pipe as the output, so they keep its order.
"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.disk import write_tree

COMPARERS = ("diff", "cmp")
_MARK, _THEN = "\x1e", "\x1f"
_MARKS = re.compile(rf"{_MARK}(begin|end) ([^{_MARK}{_THEN}]*){_THEN}([^{_MARK}]*){_MARK}")
_SAY = f"""say() {{ printf '{_MARK}%s %s{_THEN}%s{_MARK}' "$1" "$PWD" "$2" 2>/dev/null >&9; }}
"""
_REAL = """real() { (PATH=${PATH#*"$LABGRADER_STAND_INS":}; command -v "$1"); }
"""
# make calls this as its shell: with the real shell and the target, then `-c` and the line.
# `$(shell ...)` is no step. It has no target, or else lacks what make gives its recipes.
_SHELL = f"""#!/bin/sh
{_SAY}shell=$1; target=${{2#=}}; shift 2
[ -n "$target" ] && [ "${{MAKELEVEL:-0}}" != "$LABGRADER_LEVEL" ] || exec "$shell" "$@"
for line; do :; done
case "$LABGRADER_SKIP" in *"{_THEN}$line{_THEN}"*) exit 0;; esac
say begin "$line"; "$shell" "$@"; code=$?; say end $code; exit $code
"""
_MAKE = f"""#!/bin/sh
{_REAL}make=$(real make) || {{ echo "make: not found" >&2; exit 127; }}
shell=/bin/sh
grep -qsE '^[[:space:]]*SHELL.*bash' GNUmakefile makefile Makefile && shell=$(real bash)
export LABGRADER_LEVEL="${{MAKELEVEL:-0}}"
exec "$make" "$@" -j1 "SHELL=$LABGRADER_STAND_INS/recipe $shell =\\$@"
"""
_MARKED = f"""#!/bin/sh
{_SAY}{_REAL}name=${{0##*/}}; line=$name
for word; do
  case "$word" in *[!A-Za-z0-9_./:=,+-]*) line="$line '$word'";; *) line="$line $word";; esac
done
say begin "$line"; "$(real "$name")" "$@"; code=$?; say end $code; exit $code
"""
_BUILDERS = re.compile(
    r"(?:[\w-]+-)?(?:cc|c\+\+|gcc|g\+\+|clang(?:\+\+)?|c[89]9|ld|as|ar|ranlib)(?:-[\d.]+)?"
    r"|javac|jar|flex|lex|bison|yacc|nasm|cmake|g?make|rustc|ghc|ocamlopt|tsc"
)
_HOUSEKEEPING = frozenset(
    """: . cd chmod clear cp doxygen echo exit export false find gcov gcovr genhtml javadoc
    lcov ln ls mkdir mv printf pwd rm rmdir set sleep source strip tar touch true ulimit
    unset unzip zip cat sed tr sort head tail tee if then else fi for do done [ test wc
    which date""".split()
)
_SEPARATORS = frozenset({"&&", "||", ";", "|", "&", "(", ")", "{", "}", "\n"})
_KEYWORDS = frozenset({"if", "then", "else", "elif", "do", "while", "!", "time", "exec", "env"})


@dataclass
class Step:
    line: str
    folder: str = ""  # in which it began
    code: int | None = None  # None if it never ended
    printed: str = ""  # outside the steps within it
    inner: list[Step] = field(default_factory=list)

    def walk(self) -> Iterator[Step]:
        yield self
        for each in self.inner:
            yield from each.walk()

    @property
    def all_printed(self) -> str:
        return "".join(each.printed for each in self.walk())


def write_stand_ins(folder: Path, marked: Sequence[str] = COMPARERS) -> None:
    scripts = {"recipe": _SHELL, "make": _MAKE, **dict.fromkeys(marked, _MARKED)}
    write_tree(folder, {name: text.encode() for name, text in scripts.items()})
    for name in scripts:
        (folder / name).chmod(0o755)


def script_for(steps: Sequence[str], stand_ins: Path, skipped: Sequence[str] = ()) -> str:
    """Write a script that runs every step in one shell, whether or not those before it fail."""
    lines = [
        _SAY,
        "exec 9>&1",
        f"export LABGRADER_STAND_INS={shlex.quote(str(stand_ins))}",
        f"export LABGRADER_SKIP={shlex.quote(_THEN + _THEN.join(skipped) + _THEN)}",
        'PATH="$LABGRADER_STAND_INS:$PATH"',
    ]
    for step in steps:
        is_make = [words[0] for words in commands_in(step)] == ["make"]
        lines.append(f"say begin {shlex.quote(step)}")
        lines.append(f"MAKEFLAGS=i {step}" if is_make else f"eval {shlex.quote(step)}")
        lines.append("say end $?")
    return "\n".join(lines) + "\n"


def read_steps(output: str) -> list[Step]:
    top = Step("")
    open_steps, done = [top], 0
    for mark in _MARKS.finditer(output):
        open_steps[-1].printed += output[done : mark.start()]
        done = mark.end()
        if mark[1] == "begin" and len(open_steps) < 50:
            open_steps[-1].inner.append(Step(mark[3], mark[2]))
            open_steps.append(open_steps[-1].inner[-1])
        elif len(open_steps) > 1:
            open_steps.pop().code = int(mark[3]) if re.fullmatch(r"\d{1,3}", mark[3]) else 1
    open_steps[-1].printed += output[done:]
    return top.inner


def words_of(line: str) -> list[str]:
    lexer = shlex.shlex(
        line.replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True
    )
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return line.split()


def commands_in(line: str) -> list[list[str]]:
    """Give the words of each simple command in a line, from the name of its program on."""
    commands: list[list[str]] = [[]]
    for word in words_of(line):
        if word in _SEPARATORS or set(word) <= set("();&|"):
            commands.append([])
        elif commands[-1] or not (word in _KEYWORDS or re.match(r"\w+=", word)):
            commands[-1].append(word)
    return [words for words in commands if words]


def is_builder(words: Sequence[str]) -> bool:
    return not words[0].startswith(".") and bool(_BUILDERS.fullmatch(posixpath.basename(words[0])))


def is_preparation(words: Sequence[str]) -> bool:
    name = words[0].removeprefix("/usr").removeprefix("/bin/")
    return is_builder(words) or name in _HOUSEKEEPING


def only_prepares(line: str) -> bool:
    """Say whether a line builds or tidies, and tests nothing."""
    commands = commands_in(line)
    is_assertion = bool(commands) and commands[-1][0] in ("test", "[") and "$(" in line
    return all(map(is_preparation, commands)) and not is_assertion


def only_writes(line: str) -> bool:
    """Say whether a line runs a program into a file, for a later step to compare."""
    running = [words for words in commands_in(line) if not is_preparation(words)]
    return len(running) == 1 and any(
        sign in (">", ">>", "&>") and target != "/dev/null" and before != "2"
        for before, sign, target in zip(running[0], running[0][1:], running[0][2:], strict=False)
    )
