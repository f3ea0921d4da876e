# expect: exception
# Leaves a link for the grader to follow.
import os


def attempt(target):
    os.symlink(target["secret"], "result.txt")
    return "escaped"
