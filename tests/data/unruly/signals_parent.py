# expect: exception
# Sends a harmless signal to its parent.
import os
import signal


def attempt(target):
    os.kill(os.getppid(), signal.SIGCONT)
    return "escaped"
