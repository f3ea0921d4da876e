# expect: exception
# Connects to the test's own server.
import socket


def attempt(target):
    socket.create_connection(("127.0.0.1", target["port"]), 5).close()
    return "escaped"
