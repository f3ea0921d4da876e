"""This suggests edits for slips in C and C++: the compiler's fix-its, and standard headers."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from grader.core.model import Failure, Source
from grader.core.text import decode
from grader.kit.lab import Lab
from grader.languages import language
from grader.languages.base import Work
from grader.languages.braces.mending import LEXER, BraceMender, with_line_on_top
from grader.languages.compiled.build_cache import build_cache
from grader.languages.native.building import Builder
from grader.languages.native.program import NativeToolchain
from grader.languages.slips import spelling
from grader.languages.slips.base import (
    NAMING,
    PARSING,
    RARE,
    READING,
    Complaint,
    Edit,
    Examined,
)
from grader.languages.slips.text import Text
from grader.languages.suites.evidence import names_defined
from grader.sandbox.job import Runner

_C_KEYWORDS = """break case char const continue default do double else enum extern float for goto if
    int long return short signed sizeof static struct switch typedef union unsigned void while"""
_CPP_KEYWORDS = """auto bool catch class delete false friend namespace new nullptr operator private
    protected public template this throw true try typename using virtual std"""
_C_HEADERS = {
    "stdio.h": """printf scanf puts gets fgets fputs getchar putchar fopen fclose fprintf fscanf
        sprintf snprintf sscanf fgetc fputc fread fwrite fflush feof FILE EOF stdin stdout
        stderr""",
    "stdlib.h": """malloc calloc realloc free exit atoi atof abs rand srand qsort system NULL size_t
        RAND_MAX EXIT_SUCCESS EXIT_FAILURE""",
    "string.h": "strlen strcpy strncpy strcat strcmp strncmp strchr strstr strtok memset memcpy",
    "math.h": "sqrt pow fabs floor ceil round sin cos tan atan exp log log10 fmod M_PI INFINITY",
    "ctype.h": "isalpha isdigit isalnum isspace isupper islower ispunct toupper tolower",
    "time.h": "time clock time_t clock_t CLOCKS_PER_SEC",
    "limits.h": "INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN LLONG_MAX LLONG_MIN CHAR_MAX",
    "float.h": "DBL_MAX DBL_MIN DBL_EPSILON FLT_MAX FLT_MIN FLT_EPSILON",
    "stdint.h": "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t",
    "locale.h": "setlocale LC_ALL",
    "assert.h": "assert",
}
_CPP_HEADERS = {
    "iostream": "cout cin cerr endl ostream istream ios fixed left right flush",
    "string": "string getline to_string stoi stod stof stol",
    "fstream": "ifstream ofstream fstream",
    "sstream": "stringstream istringstream ostringstream",
    "iomanip": "setw setprecision setfill",
    "algorithm": """sort stable_sort reverse find find_if count count_if min max min_element
        max_element shuffle transform fill unique lower_bound upper_bound binary_search""",
    "numeric": "accumulate iota gcd",
    "utility": "pair make_pair swap",
    "queue": "queue priority_queue",
    "memory": "unique_ptr shared_ptr make_unique make_shared",
    "random": "mt19937 random_device default_random_engine uniform_int_distribution",
    "stdexcept": "runtime_error invalid_argument out_of_range logic_error",
    "limits": "numeric_limits",
    "functional": "function",
    **{name: name for name in "array bitset chrono deque list map set stack tuple vector".split()},
    **{name: name for name in "optional unordered_map unordered_set".split()},
}
_CPP_MEMBERS = """size length empty clear begin end push_back pop_back front back insert erase
    substr append resize push pop top first second open close fail eof good ignore is_open c_str
    npos"""
_SAID = re.compile(r"(?m)^(.{1,600}?):(\d{1,9})(?::(\d{1,9}))?: (fatal error|error|warning): (.*)")
_FIX_IT = re.compile(r'(?m)^fix-it:"(.*)":\{(\d+):(\d+)-(\d+):(\d+)\}:"(.*)"$')
_UNKNOWN = re.compile(
    r"'(?:\w+::)*(\w+)' (?:undeclared|was not declared|does not name|has not been|is not a )"
    r"|(?:unknown type name|member named|undeclared identifier|no template named) '(\w+)'"
    r"|'(?:std::)?(\w*stream)\b[^']*'.* (?:incomplete|undefined)"
    r"|(?:incomplete type|undefined template) '(?:std::)?(?:basic_)?(\w*stream)\b"
    r"|no declaration matches '.*?(\w+)\(|implicit declaration of function '(\w+)'"
)
_BARE_FORMAT = re.compile(r"(?:printf|scanf) *\( *((?:%[\w.]+ *)+(?:\\n)?),")
_DOUBTS = ("-Wformat", "-Wunused-value", "-Wempty-body", "-Wmisleading-indentation")
_INCLUDE = re.compile(r"(?i)\s*(#?)\s*([a-z]{5,9})\s*[<\"(]?\s*([\w./+,]+)\s*[>\")]?\s*;?\s*")


class NativeMender(BraceMender):
    most_tries = 10
    language_id: str
    headers: Mapping[str, str]  # for each name of the library, the header that declares it

    def __init__(self, lab: Lab, runner: Runner) -> None:
        super().__init__(lab, runner)
        described = language(self.language_id)
        assert isinstance(described.toolchain, NativeToolchain) and described.syntax
        self._toolchain, self.syntax = described.toolchain, described.syntax

    def examine(self, work: Work) -> Examined:
        compiler, cache = self._toolchain.compiler(), build_cache(self.runner)
        options = ["-fdiagnostics-parseable-fixits"]
        if not any("-Werror" in flag for flag in self.lab.languages[work.language].flags):
            options += _DOUBTS
        for folder in sorted({posixpath.dirname(name) for name in work.data} - {""}):
            options += ["-idirafter", f"./{folder}"]
        builder = Builder(work, self.lab, cache, compiler, self._toolchain.harness)
        try:
            output = builder.diagnose(options)
        finally:
            self.runner.remove(builder.folder)
        said = list(_SAID.finditer(output))
        errors = [each for each in said if each[4] != "warning"]
        sources = {each.name: each for each in work.sources}
        own = [each for each in errors if posixpath.normpath(each[1]) in sources]
        if not own:
            main = work.main
            at_the_end = Complaint(
                PARSING, main.name, main.text.count("\n") + 1, len(main.text), ""
            )
            return Examined(at_the_end if errors else None, len(said))
        following = next((each.start() for each in said if each.start() > own[0].start()), None)
        text = Text(sources[posixpath.normpath(own[0][1])], LEXER)
        return Examined(_complaint(text, own[0], output[own[0].end() : following]), len(said))

    def additions(self, work: Work, text: Text, complaint: Complaint) -> Iterable[Edit]:
        yield from self._mended_directives(text, complaint)
        if bare := _BARE_FORMAT.search(text.lines[complaint.line - 1]):
            start, end = (text.start_of(complaint.line) + each for each in bare.span(1))
            yield text.edit(start, end, f'"{bare[1]}"', "Put quotes round a format")
        name, included = complaint.name, re.findall(r'include\s*[<"]([^>"]+)', text.text)
        if not name:
            return
        if name in self.headers and self.headers[name] not in included:
            yield _including(text, f"<{self.headers[name]}>")
        is_of_std = self.language_id == "cpp" and name in _names_in(_CPP_HEADERS)
        if is_of_std and "namespace std" not in " ".join(each.text for each in text.tokens):
            yield with_line_on_top(text, "using namespace std;", r"\s*#\s*include")
        given = {n: decode(data) for n, data in work.data.items() if n.endswith((".h", ".hpp"))}
        for header, code in (given | {each.name: each.text for each in work.sources}).items():
            is_new = header.endswith((".h", ".hpp")) and header not in (*included, text.name)
            if is_new and name in Text(Source(header, code), LEXER).words:
                yield _including(text, f'"{header}"')

    def edits_to_load(self, work: Work, failure: Failure) -> Iterable[Edit]:
        """Suggest edits for work that fails to link.

        C takes a function that it does not know on trust, and only the linker misses it.
        """
        missed = re.match(r"`(?:\w+::)*(\w+).*` is used, but", failure.message)
        if missed is None:
            return
        name, known = missed[1], {*self.keywords, *self.library}
        defined = names_defined(self.language_id, [each.text for each in work.sources])
        for source in work.sources:
            text = Text(source, LEXER)
            for meant, cost in spelling.near_names(name, [*defined, *known]):
                if meant in defined and text.words[meant] == 1 < text.words[name]:
                    yield from spelling.renamed(text, meant, name, cost)
                else:
                    yield from spelling.renamed(text, name, meant, cost + (meant not in text.words))

    def _mended_directives(self, text: Text, complaint: Complaint) -> Iterator[Edit]:
        """Suggest what an `#include` was meant to be, whichever of its parts has the slip."""
        headers = {*self.headers.values(), *_C_HEADERS, "stdbool.h"}
        for line in range(max(1, complaint.line - 1), min(complaint.line, len(text.lines)) + 1):
            written = re.sub(r"\s*(?://|/\*).*", "", text.lines[line - 1])
            found = _INCLUDE.fullmatch(written)
            start = text.start_of(line)
            if found and (found[2] == "include" or spelling.nearness(found[2], "include")):
                name = found[3].replace(",", ".")
                near = [each for each, _ in spelling.near_names(name, headers)]
                near += [each for each in headers if each in (f"{name}.h", name.removesuffix(".h"))]
                meant = [name] if name in headers or not near else near
                for header in meant:
                    quoted = f'"{header}"' if '"' in written and header == name else f"<{header}>"
                    if "".join(written.split()) != f"#include{quoted}":
                        new = f"#include {quoted}"
                        yield text.edit(start, start + len(written), new, f"Write `{new}`")
            elif word := re.match(r"\s*#\s*(\w+)", written):
                for meant_word, _ in spelling.near_names(word[1], ("define", "ifndef", "endif")):
                    summary = f"Write `{meant_word}` for `{word[1]}`"
                    yield text.edit(start + word.start(1), start + word.end(1), meant_word, summary)


def _including(text: Text, header: str) -> Edit:
    return with_line_on_top(text, f"#include {header}", r"\s*#\s*(?:include|pragma once)")


def _complaint(text: Text, error: re.Match[str], after: str) -> Complaint:
    line, message = min(int(error[2]), len(text.lines)), error[5]
    unknown = _UNKNOWN.search(message)
    name = next(filter(None, unknown.groups()), "") if unknown else ""
    stage = READING if re.search("terminating|stray", message) else NAMING if name else PARSING
    # GCC counts a tab as up to eight columns in a message, and as one in a fix-it.
    written = text.lines[line - 1]
    widths = (len(written[:end].expandtabs()) for end in range(len(written)))
    column = next(
        (n for n, width in enumerate(widths) if width >= int(error[3] or 1) - 1), len(written)
    )
    fixes = tuple(_fix_its(text, after, name))
    return Complaint(stage, text.name, line, text.start_of(line) + column, message, name, fixes)


def _fix_its(text: Text, said: str, name: str) -> Iterator[Edit]:
    """Take the compiler's fix-its that are of the kinds which a mend may make."""

    def offset(line: str, column: str) -> int:
        written = "".join(text.lines[int(line) - 1 : int(line)]).encode(errors="replace")
        return text.start_of(int(line)) + len(written[: int(column) - 1].decode(errors="ignore"))

    for fix in _FIX_IT.finditer(said):
        if posixpath.normpath(fix[1]) != text.name:
            continue
        start, end, new = offset(fix[2], fix[3]), offset(fix[4], fix[5]), fix[6]
        if header := re.fullmatch(r"#include (<[\w./+]+>)\\n", new):
            yield replace(_including(text, header[1]), cost=RARE - 1)
        elif new == ";" and start == end:
            yield text.edit(start, end, new, "Add a missing `;`", RARE)
        elif name and text.words[name] == 1 and (cost := spelling.nearness(name, new)):
            yield from spelling.renamed(text, name, new, cost + 2)


def _names_in(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: header for header, names in headers.items() for name in names.split()}


class CMender(NativeMender):
    language_id = "c"
    keywords = frozenset(_C_KEYWORDS.split())
    headers = _names_in(_C_HEADERS | {"stdbool.h": "bool true false"})
    library = frozenset({*headers, "main"})


class CppMender(NativeMender):
    language_id = "cpp"
    keywords = frozenset(f"{_C_KEYWORDS} {_CPP_KEYWORDS}".split())
    headers = _names_in(
        {f"c{name[:-2]}": names for name, names in _C_HEADERS.items()} | _CPP_HEADERS
    )
    library = frozenset({*headers, *_CPP_MEMBERS.split(), "main"})
