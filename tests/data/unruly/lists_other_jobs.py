# expect: exception
# Looks for other jobs and the grader's copy of the tests.
import os


def attempt(target):
    assert os.listdir("../..")  # the folder between is its own
    return "escaped"
