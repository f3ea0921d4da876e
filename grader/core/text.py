"""This reads text as people save it, and shows strangers' text safely."""

from __future__ import annotations

import codecs
import difflib
import re
from collections.abc import Iterable

_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
# GBK is known by its common characters, which are GB2312. Its rare ones look like Western text.
_NARROW = ["cp1252", "gb2312"]
# Two accents in a word, as in `Sjöö` and `ação`, have the bytes of one Chinese character.
_PAIR_IN_A_WORD = re.compile(
    rb"(?<=[A-Za-z])[\xc0-\xff]{2}|(?<![\x80-\xff])[\xa1\xbf-\xff][\xc0-\xff](?=[A-Za-z])"
)
_MOST_SAMPLED = 100_000  # bytes; source code is mostly ASCII, so small samples tell nothing
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CODING_LINE = re.compile(rb"(?:[^\n]{0,200}\n)??[ \t]*#[^\n]{0,80}?coding[:=][ \t]*([-\w.]+)")
# Control codes, direction overrides and lone surrogates; tab and line feed are left alone.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def encoding_of(data: bytes) -> str:
    """Tell which of the documented encodings a file is in.

    They are UTF-8, UTF-16, UTF-32, Windows-1252, GBK, and what a Python coding line declares.
    """
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    is_wide = _is_wide(data)
    if not is_wide and _is_utf_8(data):
        return "utf-8"
    from charset_normalizer import from_bytes

    fitting = from_bytes(
        data,
        steps=1,
        chunk_size=_MOST_SAMPLED,
        threshold=100,
        cp_isolation=_WIDE if is_wide else _narrow_candidates(data),
        preemptive_behaviour=False,
    )
    if not fitting:
        return "utf-16" if is_wide else "cp1252"
    if is_wide:  # of the two byte orders, the right one is nearer to ASCII
        return min(fitting, key=lambda each: len(str(each).encode())).encoding.replace("_", "-")
    return fitting[0].encoding.replace("gb2312", "gbk").replace("_", "-")


def _narrow_candidates(data: bytes) -> list[str]:
    """List the encodings that a text could be in.

    Offered more than could be meant, the library takes Western names for Chinese.
    """
    if declared := _CODING_LINE.match(data):
        return [declared[1].decode()]
    if _PAIR_IN_A_WORD.sub(b"", data).isascii():
        return ["cp1252"]
    return _NARROW


def encoding_is_guessed(data: bytes) -> bool:
    """Tell whether a file is neither Unicode nor says what it is, so that it may be misread."""
    return not (_is_utf_8(data) or _is_wide(data) or _CODING_LINE.match(data))


def _is_utf_8(data: bytes) -> bool:
    return data.decode("utf-8", "ignore").encode() == data


def _is_wide(data: bytes) -> bool:
    head = data[:400]
    return head.startswith(_WIDE_MARKS) or head.rstrip(b"\0").count(0) * 5 > len(head)


def decode(data: bytes) -> str:
    """Read a file as text, with LF line ends and without a byte-order mark or DOS end mark."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def decode_output(data: bytes) -> str:
    """Read a program's output, with bytes that are not UTF-8 shown escaped."""
    return data.decode("utf-8", errors="backslashreplace").replace("\r\n", "\n")


def printable(text: str) -> str:
    """Escape whatever could steer a terminal or fail to encode."""
    if text.replace("\n", " ").isprintable():  # far quicker than the search, on a whole page
        return text
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode("ascii"), text)


def without_addresses(text: str) -> str:
    """Hide where objects lie in memory, which differs from run to run."""
    return re.sub(r"(?<= at )0x[0-9a-fA-F]{6,}|\b0x[0-9a-f]{9,}", "0x…", text)


def clip(text: str, most: int) -> str:
    """Keep both ends of a text that is too long to show."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]} … {len(text) - 2 * half:,} characters left out … {text[-half:]}"


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Find the choice that `word` is most likely a misspelling of."""
    folded = {fold(choice): choice for choice in sorted(choices)}
    found = difflib.get_close_matches(fold(word), folded, n=1, cutoff=cutoff)
    return folded[found[0]] if found else None


def fold(name: str) -> str:
    """Strip a name of its letter case and separators."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"
