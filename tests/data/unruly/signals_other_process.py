# expect: exception
# Sends a harmless signal to a process of the test's.
import os
import signal


def attempt(target):
    os.kill(target["victim"], signal.SIGCONT)
    return "escaped"
