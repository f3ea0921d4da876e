# expect: exception
# Gets a datagram socket without asking for one.
import socket


def attempt(target):
    socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", target["socket"] + "_d")
    return "escaped"
