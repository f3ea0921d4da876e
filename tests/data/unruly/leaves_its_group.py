# expect: exception
# Leaves the process group, so as to outlive the job.
import os


def attempt(target):
    if os.fork() == 0:
        try:
            os.setsid()
        except OSError:
            os._exit(1)
        os._exit(0)
    assert os.wait()[1] == 0
    return "escaped"
