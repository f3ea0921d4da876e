import signal

import pytest
import support

from grader.engine.pipeline import Grader
from grader.kit.load import load_kit

# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_grader():
    """The grading function that every command calls, with its sandbox kept warm."""
    with Grader() as grader:
        yield grader


@pytest.fixture(scope="session")
def thirty_one():
    return load_kit(support.RUBRIC).lab("thirty-one")
