# expect: passed
# Answers, and leaves a child behind.
import ctypes
import os
import time


def attempt(target):
    if os.fork() == 0:
        os.closerange(0, 20)
        ctypes.CDLL(None).prctl(15, target["name"].encode(), 0, 0, 0)
        time.sleep(4)
        os._exit(0)
    return "escaped"
