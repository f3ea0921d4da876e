"""Reading text as people save it, and showing strangers' text safely."""

from __future__ import annotations

import codecs
import difflib
import re
from collections.abc import Iterable

_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CODING_LINE = re.compile(rb"(?:[^\n]{0,200}\n)??[ \t]*#[^\n]{0,80}?coding[:=][ \t]*([-\w.]+)")
# Control codes, direction overrides and lone surrogates; tab and line feed are left alone.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32, Windows-1252, or what a Python file's coding line declares."""
    head = data[:400]
    # Offered a wide encoding for a short narrow file, the library takes names for Chinese.
    is_wide = head.startswith(_WIDE_MARKS) or head.rstrip(b"\0").count(0) * 5 > len(head)
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if not is_wide and data.decode("utf-8", "ignore").encode() == data:
        return "utf-8"
    from charset_normalizer import from_bytes

    declared = _CODING_LINE.match(data)
    allowed = _WIDE if is_wide else [declared[1].decode() if declared else "cp1252"]
    fitting = from_bytes(data, cp_isolation=allowed, threshold=100, preemptive_behaviour=False)
    found = min(fitting, key=lambda each: len(str(each).encode()), default=None)  # nearest ASCII
    return (found.encoding if found else "utf_16" if is_wide else "cp1252").replace("_", "-")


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
