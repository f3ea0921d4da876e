# expect: exception
# Leaves a pipe for the grader to hang on.
import os


def attempt(target):
    os.mkfifo("result.txt")
    return "escaped"
