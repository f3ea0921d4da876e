# expect: limit
# Starts 30 threads.
import threading
import time


def attempt(target):
    threading.stack_size(2**17)
    for _ in range(30):
        threading.Thread(target=time.sleep, args=[1], daemon=True).start()
    return "escaped"
