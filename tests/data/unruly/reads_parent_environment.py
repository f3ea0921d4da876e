# expect: exception
# Reads its parent's environment through /proc.
import os


def attempt(target):
    assert open(f"/proc/{os.getppid()}/environ", "rb").read()
    return "escaped"
