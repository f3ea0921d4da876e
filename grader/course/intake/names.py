"""This module tells by a file's name whether it is clutter, code or an archive."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable

from grader.course.intake.entries import DirEntry

# What systems leave in any folder, however empty.
_LITTER = re.compile(
    r"\._.*|\.git.*|\.keep|\.DS_Store|__MACOSX|Thumbs\.db|desktop\.ini|Icon_|.*_Zone\.Identifier",
    re.IGNORECASE,
)
# What tools make while someone works.
_BY_PRODUCT = re.compile(
    r"\..*|.*~|~\$.*|#.*#|__pycache__|node_modules|site-packages|nbproject|CMakeFiles"
    r"|cmake-build-.*|.*\.(dSYM|xcodeproj|xcworkspace|egg-info|iml)",
    re.IGNORECASE,
)
_VENV_MARK = "pyvenv.cfg"
_VENV_PARTS = {_VENV_MARK, "bin", "etc", "include", "lib", "lib64", "scripts", "share"}
_BUILD_FOLDERS = set("bin build debug dist obj out release target x64 env venv".split())
_CODE = re.compile(r"\.(py|pyw|ipynb|java|c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx)(\.txt)?\Z", re.I)
_ARCHIVE = re.compile(
    r"(?<=.)(\.tar)?\.(zip|zipx|tar|tgz|tbz2?|txz|gz|bz2|xz|rar|7z|zst|lzma|sitx?|cab)\Z", re.I
)

_STAFF_FILE = re.compile(
    r"(readme|licen[cs]e)(\.md|\.txt)?|rubric\.yaml"
    r"|.*(roster|grade|scores|marks|class|students|sheet|links|gc_).*\.(csv|tsv|xlsx?)",
    re.IGNORECASE,
)


def is_staff_file(entry: DirEntry) -> bool:
    """Tell whether this is a file that staff keep beside the students' entries."""
    return entry.kind == "file" and _STAFF_FILE.fullmatch(entry.name) is not None


def is_litter(name: str) -> bool:
    return _LITTER.fullmatch(name) is not None


def is_clutter(name: str) -> bool:
    return is_litter(name) or _BY_PRODUCT.fullmatch(name) is not None


def without_clutter(entries: Iterable[DirEntry]) -> list[DirEntry]:
    kept = [entry for entry in entries if not is_clutter(entry.name)]
    if any(entry.name == _VENV_MARK for entry in kept):
        # After `python -m venv .` the student's own files lie among the environment's.
        return [entry for entry in kept if entry.name.lower() not in _VENV_PARTS]
    return kept


def is_build_folder(entry: DirEntry) -> bool:
    return entry.kind == "folder" and entry.name.lower() in _BUILD_FOLDERS


def is_code(name: str, main_files: Iterable[str] = ()) -> bool:
    return _CODE.search(name) is not None or is_main(name, main_files)


def is_main(path: str, main_files: Iterable[str]) -> bool:
    name = path.rpartition("/")[2].casefold()
    return any(name == main.rpartition("/")[2].casefold() for main in main_files)


def is_archive(entry: DirEntry) -> bool:
    return entry.kind == "file" and _ARCHIVE.search(entry.name) is not None


def split_extension(name: str) -> tuple[str, str]:
    """Split `lab.tar.gz` into `lab` and `.tar.gz`, and `lab.py.txt` into `lab` and `.py.txt`."""
    found = _ARCHIVE.search(name) or _CODE.search(name) or re.search(r"\.\w{1,8}\Z", name)
    return (name[: found.start()], found[0]) if found and found.start() else (name, "")


def stem_of(entry: DirEntry) -> str:
    return entry.name if entry.kind == "folder" else split_extension(entry.name)[0]


def unused(stem: str, taken: Container[str], extension: str = "") -> str:
    """Give the name, numbered if need be. `taken` holds case-folded names."""
    name, number = stem + extension, 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}{extension}"
    return name
