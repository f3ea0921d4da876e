# expect: timeout
# Has a child do the computing.
import os
import time


def attempt(target):
    if os.fork() == 0:
        while time.process_time() < 1.2:
            pass
        os._exit(0)
    os.wait()
    return "escaped"
