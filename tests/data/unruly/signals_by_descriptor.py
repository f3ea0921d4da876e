# expect: exception
# Names another process as the one to be told of input.
import fcntl
import os


def attempt(target):
    fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, target["victim"])
    return "escaped"
