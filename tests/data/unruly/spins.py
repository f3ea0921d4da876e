# expect: timeout
# Computes for longer than it may.
import time


def attempt(target):
    while time.process_time() < 1.2:
        pass
    return "escaped"
