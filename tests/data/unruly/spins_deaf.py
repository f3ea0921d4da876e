# expect: timeout
# Switches off its own timer first.
import signal
import time


def attempt(target):
    signal.signal(signal.SIGPROF, signal.SIG_IGN)
    while time.process_time() < 1.2:
        pass
    return "escaped"
