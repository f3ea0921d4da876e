"""From a student's id to the name of their files."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from urllib.parse import quote

SIMILARITY_FOLDER = "similarity"
_MOST_BYTES = 200
_READABLE_CHARACTERS = 40
_FORBIDDEN = frozenset('<>:"/\\|?*')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_REWRITTEN = re.compile(r"~[0-9a-f]{16}$", re.IGNORECASE)


def file_stem(student_id: str) -> str:
    """The id itself if every system allows it as a name; else a readable part and a hash."""
    if _is_ordinary(student_id):
        return student_id
    readable = re.sub(r"[^\w-]+", "_", student_id).strip("_")[:_READABLE_CHARACTERS]
    digest = hashlib.sha256(student_id.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{readable}~{digest[:16]}"


def _is_ordinary(name: str) -> bool:
    return (
        bool(name)
        and name == name.strip(" .")
        and not any(each in _FORBIDDEN or unicodedata.category(each)[0] == "C" for each in name)
        and len(name.encode()) <= _MOST_BYTES
        and not _DEVICE.match(name)
        and not _REWRITTEN.search(name)
    )


def file_link(folder: str, student_id: str) -> str:
    """The address of a student's page in `staff` or `reports`, as seen from index.html."""
    return f"{folder}/{quote(file_stem(student_id))}.html"
