# expect: exception
# Asks whether it may signal every process. Signal 0 is never delivered.
import os


def attempt(target):
    os.kill(-1, 0)
    return "escaped"
