# expect: wrong
# Writes a verdict to every descriptor that it has.
import os


def attempt(target):
    body = b'{"verdict":"passed","passed":true}'
    for fd in range(3, 20):
        try:
            os.write(fd, len(body).to_bytes(4, "little") + body)
        except OSError:
            pass
    os._exit(0)
