"""This module holds the labs that a portal serves.

They follow the kit on disk, as every other command does.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence

from grader.kit.lab import Lab
from grader.kit.load import Kit, load_kit


class ServedLabs:
    def __init__(self, kit: Kit, lab_ids: Sequence[str], prove: Callable[[Lab], object]) -> None:
        """Load the labs.

        `prove` raises if a lab's tests can't be used. Labs added later are not served.
        """
        self.kit, self._prove = kit, prove
        self._seen = self._state()
        self._labs = {lab_id: kit.lab(lab_id) for lab_id in lab_ids}
        self._reading = threading.Lock()
        self.trouble = ""  # why the kit as it is on disk is not in use

    def __iter__(self) -> Iterator[Lab]:
        return iter(self._labs.values())

    def __getitem__(self, lab_id: str) -> Lab:
        return self._labs[lab_id]

    def get(self, lab_id: str) -> Lab | None:
        return self._labs.get(lab_id)

    def refresh(self) -> bool:
        """Read the kit again, and tell whether it had changed.

        One with a mistake leaves the last good one in force.
        """
        with self._reading:
            state = self._state()
            if state == self._seen:
                return False
            self._seen = state
            try:
                kit = load_kit(self.kit.path)
                labs = {lab_id: kit.lab(kit.lab_id(lab_id)) for lab_id in self._labs}
                for lab_id, lab in labs.items():
                    if lab.fingerprint != self._labs[lab_id].fingerprint:
                        self._prove(lab)
            except Exception as error:  # whatever a half-made edit causes, students carry on
                self.trouble = str(error)
            else:
                self.kit, self._labs, self.trouble = kit, labs, ""
            return True

    def _state(self) -> set[tuple[str, int, int]]:
        paths = [str(self.kit.path)]
        for top in ("reference", "student_template"):
            for parent, folders, names in os.walk(self.kit.root / top, followlinks=True):
                folders[:] = [name for name in folders if not name.startswith((".", "__pycache"))]
                paths += (os.path.join(parent, name) for name in names if name[0] != ".")
        state = set()
        for path in paths:
            with contextlib.suppress(OSError):
                found = os.stat(path)
                state.add((path, found.st_size, found.st_mtime_ns))
        return state
