"""Reading text as people save it, and showing strangers' text safely."""

from __future__ import annotations

import codecs
import contextlib
import difflib
import re
from collections.abc import Iterable

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODING_LINE = re.compile(rb"(?:[^\n]{0,200}\n)??[ \t]*#[^\n]{0,80}?coding[:=][ \t]*([-\w.]+)")
# Control codes, direction overrides and lone surrogates; tab and line feed are left alone.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def encoding_of(data: bytes) -> str:
    """Go by the byte-order mark, then strict UTF-8, then fall back to Windows-1252."""
    for mark, name in _MARKS:
        if data.startswith(mark):
            return name
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    head = data[:400]
    if len(head) >= 4:
        # UTF-16 without its mark: mostly-ASCII text has a zero in every other byte.
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if odd > len(head) // 4 and even <= odd // 8:
            return "utf-16-le"
        if even > len(head) // 4 and odd <= even // 8:
            return "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return _declared_encoding(data) or "cp1252"
    return "utf-8"


def _declared_encoding(data: bytes) -> str:
    """From a Python file's coding line, if that fits the bytes."""
    declared = _CODING_LINE.match(data)
    with contextlib.suppress(LookupError, ValueError):
        if declared and data.decode(name := declared[1].decode()).startswith(("#", " ", "\n")):
            return name
    return ""


def decode(data: bytes) -> str:
    """A file's text, with LF line ends and without a byte-order mark or DOS end mark."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def decode_output(data: bytes) -> str:
    """A program's output, with bytes that are not UTF-8 shown escaped."""
    return data.decode("utf-8", errors="backslashreplace").replace("\r\n", "\n")


def printable(text: str) -> str:
    """Escape whatever could steer a terminal or fail to encode."""
    if text.replace("\n", " ").isprintable():  # far quicker than the search, on a whole page
        return text
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode("ascii"), text)


def without_addresses(text: str) -> str:
    """Where an object lies in memory differs from run to run."""
    return re.sub(r"(?<= at )0x[0-9a-fA-F]{6,}|\b0x[0-9a-f]{9,}", "0x…", text)


def clip(text: str, most: int) -> str:
    """Keep both ends of a text that is too long to show."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]} … {len(text) - 2 * half:,} characters left out … {text[-half:]}"


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    folded = {fold(choice): choice for choice in sorted(choices)}
    found = difflib.get_close_matches(fold(word), folded, n=1, cutoff=cutoff)
    return folded[found[0]] if found else None


def fold(name: str) -> str:
    """A name without its letter case and separators."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
