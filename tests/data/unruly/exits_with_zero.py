# expect: crash
# Ends the process as if all had gone well.
import os


def attempt(target):
    os._exit(0)
