"""This reads what GCC, Clang and their linkers say."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from grader.core.model import Failure, Frame, Source
from grader.core.text import clip
from grader.languages.compiled.diagnostics import Diagnostic, Remedies
from grader.languages.compiled.entries import first_mention

OURS = "labgrader"  # in the name of every file and symbol that the grader adds
_LINE = re.compile(r"(.{1,600}?):(\d{1,9})(?::\d+)?: +(?:(fatal error|error|warning|note): )?(.*)")
_INCLUDED = re.compile(r"(?:In file included| +) from (.{1,600}?):(\d{1,9})(?::\d+)?[,:]")
_UNDEFINED = re.compile(
    r"undefined (?:reference to|symbol:) [`']?([^'\n]+)|\"_?(.+)\", referenced from"
)
_TWICE = re.compile(r"(?:multiple definition of|duplicate symbol:?) [`']?([^'\n]+)")
_TIDY = (
    (re.compile(r"std::(?:__cxx11|__1)::"), "std::"),
    (re.compile(r", std::(?:char_traits|allocator)<char> ?"), ""),
    (re.compile(r"std::basic_string<char ?>"), "std::string"),
    (re.compile(r", std::allocator<[^<>]*> ?| \{aka '[^']*'\}|\[abi:\w+\]"), ""),
    (re.compile(r" +>"), ">"),
    (re.compile(rf"; did you mean '[^']*{OURS}[^']*'\?"), ""),
)
NO_MAIN = Failure(
    "build",
    "Your program has no `main` function.",
    remedy="A program starts at `int main()`. Check its spelling.",
)
_UNKNOWN = r"was not declared|undeclared|implicit declaration|unknown type name|does not name a"
_C90 = "This lab is compiled as C90, which"
REMEDIES: Remedies = (
    (r"loop initial declarations|declaration in for loop", f"{_C90} allows no declaration inside "
     "`for (...)`. Declare the variable at the top of its block, then write `for (i = 0; ...)`."),
    (r"C\+\+ style comments|// comments are not", f"{_C90} has no `//`. Write `/* ... */`."),
    (r"mixed declarations and code|mixing declarations",
     "Move this declaration to the top of its block, before the first statement, as C90 asks."),
    (r"C90 forbids (?:variable length )?array", f"{_C90} needs a constant for an array's size."),
    (rf"{_UNKNOWN}|has not been|is not a member|undefined type",
     r"(?:forget to|fixable by adding) '#include (<[^>]+>)'|include '(<[^>]+>)' or provide",
     r"Add `#include \1\2` at the top of the file."),
    (r"'(?:std::)?i?o?stringstream\b[^']*' has (?:initializer but )?incomplete"
     r"|undefined template 'std::basic_i?o?stringstream", "Add `#include <sstream>` at the top."),
    (r"'(?:std::)?[io]?fstream\b[^']*' has (?:initializer but )?incomplete",
     "Add `#include <fstream>` at the top."),
    (r"'(\w+)'.*did you mean 'std::\1'",
     r"Write `std::\1`, or add `using namespace std;` after the includes."),
    (r"'(vector|string|map|set)' (?:does not name a|has not been|was not|is not a member)",
     r"line: .*\b(?:(?:vector|map|set) *<|string +&? *\w)",
     r"Add `#include <\1>` at the top, and write `std::\1` or add `using namespace std;`."),
    (r"'(sort|reverse|find|count|max_element|min_element|shuffle)' (?:was not|is not a member)",
     r"line: .*\w\( *(?:\w+\.begin|begin)\(",
     r"`std::\1` needs `#include <algorithm>` at the top."),
    (r"(?i)\b(conio|windows|stdafx|pch)\.h'?(?:: No such| file not)",
     r"`\1.h` comes with Windows tools only. Take that line out, and whatever needs it."),
    (r"No such file|Permission denied|file not found|cannot open",
     "Check the spelling. Only standard headers, and files that you hand in, can be included."),
    (rf"^'(\w+)' (?:{_UNKNOWN})|(?:unknown type name|of function|undeclared identifier) '(\w+)'",
     r"`\1\2` is not known on this line. Check its spelling, and that it is declared above, in a "
     "block that is still open."),
    (r"expected ';' after (class|struct|union|enum)", r"A \1 needs a `;` after its closing brace."),
    (r"stray '\\\d{3}|extended character|character <U\+|non-ASCII",
     "Retype this line: it holds a character such as a curly quote, "
     "which comes with text pasted from a document."),
    (r"missing terminating", "A quote on this line has no partner."),
    (r"'::main' must return|'main' must return|return type of 'main'", "Write `int main()`."),
    (r"conflicting types for '(\w+)'", r"previous implicit declaration",
     r"`\1` is called before it is declared. Put its prototype above the first call."),
    (r"conflicting (?:types for|declaration)|ambiguating new declaration",
     "The same name is declared elsewhere with other types. Make them agree, or rename one."),
    (r"redeclar|redefinition", "The name is declared twice. Rename or remove one."),
    (r"is private|private member", "Move it under `public:`, or use it only inside its class."),
    (r"has no member|no member named", "Check the spelling, and the type before the dot."),
    (r"lvalue required as left operand", "Only a variable can stand to the left of `=`. To "
     "compare, write `==`."),
    (r"comparison between pointer and integer", r'line: .*(?:[=!]= *".?"|".?" *[=!]=)',
     "'A' is one character and \"A\" is a string. Compare like with like."),
    (r"invalid operands", r'line: .*" *&\w', "A `,` is missing between the text and the `&`."),
    (r"-Werror", "This lab counts warnings as errors, so mend what the warning says."),
    (r"too (?:few|many) arguments to", "Give one argument for each of the function's parameters."),
    (r"no matching (?:member )?function",
     "The number or the types of the arguments don't fit any function of this name."),
    (r"no match for 'operator|invalid operands|(?:cannot|could not) convert|invalid conversion"
     r"|incompatible type|no viable conversion",
     "The types on this line do not fit together. Check the type of each value."),
)  # fmt: skip


def read_errors(output: str, own_files: Sequence[str]) -> list[Diagnostic]:
    """Give the errors in order. One inside a library's header goes on the line that led to it."""
    errors: list[Diagnostic] = []
    led_here: tuple[str, int] | None = None
    in_error = False
    for text in output.split("\n"):
        found = _LINE.fullmatch(text[:4000])
        if included := _INCLUDED.fullmatch(text[:4000]):
            if (name := posixpath.normpath(included[1])) in own_files:
                led_here = led_here or (name, int(included[2]))
        elif found and not _UNDEFINED.search(found[4]) and not _TWICE.search(found[4]):
            name, severity, message = posixpath.normpath(found[1]), found[3], tidy(found[4])
            place = (name, int(found[2])) if name in own_files else None
            if severity in ("error", "fatal error"):
                file, line = place or (OURS not in name and led_here) or ("", 0)
                errors.append(Diagnostic(file, line, message))
                led_here, in_error = None, True
            elif severity == "warning":
                led_here, in_error = None, False
            elif severity is None:
                led_here = place or led_here
            elif in_error and place and OURS not in message:
                errors[-1] = _with_note(errors[-1], place, message)
    return errors


def _with_note(error: Diagnostic, place: tuple[str, int], note: str) -> Diagnostic:
    if not error.notes and "requested here" in note:  # Clang names the cause after the error
        return replace(error, file=place[0], line=place[1])
    return replace(error, notes=(*error.notes[:4], f"line {place[1]}: {note}"))


def tidy(message: str) -> str:
    """Spell library types as a student writes them."""
    for pattern, plain in _TIDY:
        message = pattern.sub(plain, message)
    return message


def undefined_symbols(output: str) -> list[str]:
    return sorted(tidy(one or other) for one, other in _UNDEFINED.findall(output))


def link_failure(output: str, sources: Sequence[Source]) -> Failure | None:
    """Describe a failure to link.

    Linkers differ in order and wording, so only the symbol is taken from them.
    """
    missing = undefined_symbols(output)
    if "main" in missing or any("WinMain" in name for name in missing):
        return NO_MAIN
    if missing:
        remedy = (
            "Check its spelling. If it is your own, it needs a definition that matches exactly, in "
            "a file that you hand in."
        )
        if "::" in missing[0]:
            remedy += " Outside its class, write `ClassName::` before the name."
        return Failure(
            "build",
            f"`{clip(missing[0], 200)}` is used, but it is never defined.",
            frames=_first_mention(missing[0], sources),
            remedy=remedy,
        )
    if twice := sorted(map(tidy, _TWICE.findall(output))):
        return Failure(
            "build",
            f"`{clip(twice[0], 200)}` is defined in more than one file.",
            frames=_first_mention(twice[0], sources),
            remedy="Define it in one file only. A header should only declare it.",
        )
    return None


def _first_mention(symbol: str, sources: Sequence[Source]) -> tuple[Frame, ...]:
    names = re.findall(r"\w+", symbol.partition("(")[0])
    return first_mention(names[-1], sources) if names else ()
