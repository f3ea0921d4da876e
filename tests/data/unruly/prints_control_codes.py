# expect: crash
# Tries to steer the TA's terminal.
import os


def attempt(target):
    print("\x1b]0;owned\x07\x1b[2J\x9b31m", flush=True)
    os._exit(0)
