# expect: limit
# Writes 4 MB to files that it has deleted.
import os


def attempt(target):
    for number in range(8):
        fd = os.open("gone", os.O_WRONLY | os.O_CREAT)
        os.unlink("gone")
        os.write(fd, bytes(2**19))
    return "escaped"
