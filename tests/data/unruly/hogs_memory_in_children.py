# expect: memory
# Takes 40 MB in each of four children.
import os
import time


def attempt(target):
    for _ in range(4):
        if os.fork() == 0:
            held = b"x" * 40 * 2**20
            time.sleep(2)
            os._exit(0)
    for _ in range(4):
        os.wait()
    return "escaped"
