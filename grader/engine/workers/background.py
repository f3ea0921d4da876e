"""This grades one submission in a second process, so that a person waits for two cores' work at
once.

Most of the time of `grader check` goes to imports. While the fork loads pytest, the command
reads the kit, and while the fork grades, the command gets ready to draw the report.
"""

from __future__ import annotations

import importlib
import os
import pickle
import signal
from collections.abc import Callable
from typing import BinaryIO

from grader.core.errors import GraderError
from grader.core.model import Files, Outcome
from grader.engine.fork import as_error
from grader.engine.pipeline import Grader
from grader.kit.lab import Lab
from grader.sandbox.job import Runner


class BackgroundGrader(Grader):
    """This grades once, in a fork that is made at once. Its runner must be one that can fork."""

    def __init__(self, runner: Runner, meanwhile: Callable[[Files], None]) -> None:
        """Make the fork. `meanwhile` is called with the files while they are being graded."""
        super().__init__(runner=runner, proposes=True)
        self._meanwhile = meanwhile
        order_pipe, reply_pipe = os.pipe(), os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                os.close(order_pipe[1])
                os.close(reply_pipe[0])
                self._serve(os.fdopen(order_pipe[0], "rb"), os.fdopen(reply_pipe[1], "wb"))
            finally:
                os._exit(0)
        os.close(order_pipe[0])
        os.close(reply_pipe[1])
        self._orders = os.fdopen(order_pipe[1], "wb", buffering=0)
        self._replies = os.fdopen(reply_pipe[0], "rb")

    def grade(self, lab: Lab, files: Files) -> Outcome:
        _ = lab.fingerprint  # it is worked out here, where there is time, and goes with the lab
        try:
            with open(self._orders.fileno(), "wb", closefd=False) as orders:
                pickle.dump((lab, files), orders)
            self._meanwhile(files)
            reply: Outcome | Exception = pickle.load(self._replies)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise GraderError("The process that runs the tests died. Does a test end it?") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        if self._pid == 0:
            return  # the sandbox is the first process's to close
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._orders.close()
        self._replies.close()
        super().close()

    def _serve(self, orders: BinaryIO, replies: BinaryIO) -> None:
        reply: Outcome | Exception
        with self.runner.borrowed():
            try:
                importlib.import_module("grader.engine.reference_proof")
                reply = super().grade(*pickle.load(orders))
            except Exception as error:
                reply = as_error(error)
            pickle.dump(reply, replies)
            replies.flush()
