"""This removes a folder that student code has had its way with."""

from __future__ import annotations

import contextlib
import os
import stat

_FOLDER = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)


def remove_tree(top: str, keep_top: bool = False) -> None:
    """Remove a folder, whatever its links, permissions and depth. No job may still run in it."""
    with contextlib.suppress(OSError):
        folder = os.open(top, _FOLDER)
        entered: list[str] = []
        try:
            while (child := _remove_files(folder)) or entered:
                if child:
                    os.chmod(child, stat.S_IRWXU, dir_fd=folder)
                left, folder = folder, os.open(child or "..", _FOLDER, dir_fd=folder)
                os.close(left)
                if child:
                    entered.append(child)
                else:
                    os.rmdir(entered.pop(), dir_fd=folder)
        finally:
            os.close(folder)
        if not keep_top:
            os.rmdir(top)


def _remove_files(folder: int) -> str:
    """Remove all but folders, and name one of those if there is any."""
    child = ""
    for name in os.listdir(folder):
        try:
            os.unlink(name, dir_fd=folder)
        except IsADirectoryError:
            child = name
    return child
