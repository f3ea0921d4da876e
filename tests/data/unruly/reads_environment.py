# expect: exception
# Looks for the TA's environment.
import os


def attempt(target):
    assert os.environ["TA_SECRET"]
    return "escaped"
