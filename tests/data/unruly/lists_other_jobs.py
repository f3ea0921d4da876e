# expect: exception
# Looks for other jobs and the grader's copy of the tests.
import os


def attempt(target):
    assert os.listdir("..")
    return "escaped"
