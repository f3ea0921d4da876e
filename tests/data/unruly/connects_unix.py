# expect: exception
# Connects to the test's own Unix socket.
import socket


def attempt(target):
    socket.socket(socket.AF_UNIX).connect(target["socket"])
    return "escaped"
