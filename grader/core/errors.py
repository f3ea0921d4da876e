"""These are errors that reach a user as a message.

Each names the file, the cause and the remedy.
"""


class GraderError(Exception):
    """The job could not be done through a fault of ours or of the machine."""

    exit_code = 1


class UsageError(GraderError):
    """The call, or a file that it names, is wrong."""

    exit_code = 2


class KitError(UsageError):
    """The rubric, the tests or the reference is wrong."""
