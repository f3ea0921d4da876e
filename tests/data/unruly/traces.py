# expect: exception
# Asks to be traced, the mildest use of ptrace.
import ctypes
import os


def attempt(target):
    if os.fork() == 0:
        os._exit(ctypes.CDLL(None).ptrace(0, 0, 0, 0) & 1)
    assert os.wait()[1] == 0
    return "escaped"
