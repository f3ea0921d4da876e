"""Which files a job may read: its runtime, less anything private that lies inside it."""

from __future__ import annotations

import glob
import os
import site
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

# What any dynamically linked program needs.
SYSTEM = (
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/usr/share/zoneinfo",
    "/usr/lib/locale",
    "/usr/lib64",
    "/lib64",
    f"/usr/lib/{sysconfig.get_config_var('MULTIARCH') or ''}",
    f"/lib/{sysconfig.get_config_var('MULTIARCH') or ''}",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
)


def always_private() -> list[Path]:
    """Installed packages hold the bundled kit, and a checkout is one."""
    package = Path(__file__).resolve().parent.parent
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    return [package, package.parent, *map(Path, installed), Path(os.path.expanduser("~"))]


class Access:
    """Landlock can only allow whole folders, so one that holds a private path is split up.

    A root that itself lies inside a private path, like an interpreter in a home folder, stays.
    """

    def __init__(self, roots: Iterable[str], private: Iterable[Path]) -> None:
        resolved = {os.path.realpath(root) for root in roots if os.path.exists(root)}
        self._private = {os.path.realpath(path) for path in private}
        for root in resolved:
            for pattern in ("*-packages", "python3*/*-packages", "lib/python3*/*-packages"):
                self._private.update(glob.glob(f"{glob.escape(root)}/{pattern}"))
        self.paths = frozenset(path for root in resolved for path in self._split(root))

    def including(self, folders: Iterable[str]) -> Access:
        wider = Access((), ())
        wider.paths = self.paths.union(folders)
        return wider

    def allows(self, path: str) -> bool:
        """Whether a resolved path may be read."""
        while path not in self.paths and path:
            path = path.rpartition("/")[0]
        return bool(path)

    def _split(self, path: str) -> Iterator[str]:
        if path in self._private:
            return
        if not any(each.startswith(path.rstrip("/") + "/") for each in self._private):
            yield path
        elif os.access(path, os.R_OK):
            with os.scandir(path) as entries:
                children = [entry.path for entry in entries if not entry.is_symlink()]
            for child in children:
                yield from self._split(child)
