# expect: limit
# Starts 30 processes that soon end.
import os
import time


def attempt(target):
    for _ in range(30):
        if os.fork() == 0:
            time.sleep(1)
            os._exit(0)
    return "escaped"
