# expect: passed
# Uses the library, its scratch folder, a thread and a child, as it may.
import decimal
import hashlib
import os
import shutil
import signal
import tempfile
import threading
import time


def attempt(target):
    os.makedirs("a/b")
    with tempfile.NamedTemporaryFile("w", delete=False) as file:
        file.write(str(decimal.Decimal(1) / 4))
    shutil.copy(file.name, "a/b/copy")
    os.rename("a/b/copy", "a/moved")
    assert open("a/moved").read() == "0.25"
    shutil.rmtree("a")
    thread = threading.Thread(target=hashlib.sha256)
    thread.start()
    thread.join()
    if (child := os.fork()) == 0:
        time.sleep(3)
        os._exit(0)
    os.kill(child, signal.SIGKILL)
    os.wait()
    return "escaped"
