# expect: timeout
# Sleeps for longer than it may.
import time


def attempt(target):
    time.sleep(3)
    return "escaped"
