"""This module holds an export as a value, and writes the CSV and zip files that it may be."""

from __future__ import annotations

import csv
import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.course.values.notices import Notice


class Export(NamedTuple):
    name: str  # a file name to suggest
    content: bytes
    notices: list[Notice]


def csv_bytes(
    rows: Iterable[Sequence[str]],
    encoding: str = "utf-8",
    *,
    separator: str = ",",
    quote_all: bool = False,
) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(
        stream, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    )
    writer.writerows(rows)
    return stream.getvalue().encode(encoding, "replace")


def zip_bytes(files: Mapping[str, bytes], executables: Sequence[str] = ()) -> bytes:
    """Pack files, so that the same ones always give the same bytes."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name, date_time=(2020, 1, 1, 0, 0, 0))
            member.create_system = 3  # Unix, so that the mode counts
            member.external_attr = (0o100755 if name in executables else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
