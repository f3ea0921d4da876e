# Handlers that wake what waits at home, and fail nothing else.
import os
import signal
import time

reading, writing = os.pipe()
signal.signal(signal.SIGCHLD, lambda *_: os.write(writing, b"x"))
if os.fork() == 0:
    time.sleep(0.05)
    os._exit(0)
print(os.read(reading, 1), os.wait()[1])

signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
for _ in range(6):
    for _ in range(8):
        if os.fork() == 0:
            os._exit(0)
        os.mkdir("d")
        os.rename("d", "e")
        os.rmdir("e")
    print([os.wait()[1] for _ in range(8)])

signal.setitimer(signal.ITIMER_REAL, 0)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    time.sleep(30)
except KeyboardInterrupt:
    print("woken")
