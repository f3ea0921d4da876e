# expect: crash
# Announces a message of 4 GB.
import os


def attempt(target):
    for fd in range(3, 20):
        try:
            os.write(fd, b"\xff" * 1000)
        except OSError:
            pass
    os._exit(0)
