"""This module packs the running grader as a wheel, from any kind of install and offline."""

from __future__ import annotations

import base64
import hashlib
import re
from importlib import metadata
from pathlib import Path

import grader
from grader.core.errors import GraderError
from grader.course.exports.base import csv_bytes, zip_bytes

DISTRIBUTION = "labgrader"
_WEB = re.compile(r"extra\s*==\s*.web")
_WHEEL = "Wheel-Version: 1.0\nGenerator: grader\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_wheel() -> tuple[str, bytes]:
    """Give the wheel's name and content. The bundled kit is left out: it holds solutions."""
    installed = _installed()
    stem = f"{DISTRIBUTION}-{grader.__version__}"
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {DISTRIBUTION}",
        f"Version: {grader.__version__}",
        f"Requires-Python: {installed.metadata['Requires-Python']}",
        *(f"Requires-Dist: {each}" for each in _requirements()),
        "Provides-Extra: web",
        *(f"Requires-Dist: {each}" for each in installed.requires or () if _WEB.search(each)),
    ]
    entry_points = installed.read_text("entry_points.txt") or ""
    files = _package_files() | {
        f"{stem}.dist-info/METADATA": "".join(f"{each}\n" for each in fields).encode(),
        f"{stem}.dist-info/WHEEL": _WHEEL.encode(),
        f"{stem}.dist-info/entry_points.txt": entry_points.encode(),
    }
    record = f"{stem}.dist-info/RECORD"
    rows = [(name, _checksum(content), str(len(content))) for name, content in files.items()]
    files[record] = csv_bytes([*rows, (record, "", "")])
    return f"{stem}-py3-none-any.whl", zip_bytes(files)


def dependencies() -> list[str]:
    """List the names of the libraries that the wheel needs."""
    return [re.split(r"[^\w.-]", each)[0] for each in _requirements()]


def _installed() -> metadata.Distribution:
    try:
        return metadata.distribution(DISTRIBUTION)
    except metadata.PackageNotFoundError:
        raise GraderError(
            "grader is running from a folder and is not installed, so its wheel can't be made. "
            "Run `pip install .` in that folder."
        ) from None


def _requirements() -> list[str]:
    return [each for each in _installed().requires or () if not re.search(r"extra\s*==", each)]


def _package_files() -> dict[str, bytes]:
    package = Path(grader.__file__).resolve().parent
    files = {}
    for path in sorted(package.rglob("*")):
        parts = path.relative_to(package).parts
        is_litter = any(part.startswith(".") or part == "__pycache__" for part in parts)
        if path.is_file() and parts[0] != "bundled" and not is_litter:
            files["/".join(("grader", *parts))] = path.read_bytes()
    return files


def _checksum(content: bytes) -> str:
    digest = hashlib.sha256(content).digest()
    return "sha256=" + base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
