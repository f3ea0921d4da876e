# Modes, times, locks and temporary files.
import fcntl
import os
import pathlib
import shutil
import sqlite3
import tempfile

path = pathlib.Path("f")
path.write_text("text")
path.chmod(0o751)
os.utime(path, (1, 2.5))
copy = os.stat(shutil.copy2(path, "g"))
print(oct(copy.st_mode), copy.st_mtime, os.access("g", os.X_OK))
path.touch()
os.truncate(path, 2)
print(path.stat().st_mtime > 3, path.read_text())

fd, name = tempfile.mkstemp()
print(oct(os.fstat(fd).st_mode), os.path.basename(name) in os.listdir())
os.remove(name)

for _ in range(3000):
    with open("log", "a") as log:
        log.write("x")
print(os.path.getsize("log"))

first, second = open("f"), open("f")
fcntl.flock(first, fcntl.LOCK_EX)
try:
    fcntl.flock(second, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    print("locked")

print(end="", flush=True)
reading, writing = os.pipe()
if os.fork() == 0:
    os.read(reading, 1)
    try:
        sqlite3.connect("db", timeout=0).execute("begin exclusive")
    except sqlite3.OperationalError as error:
        print(error, flush=True)
    os._exit(0)
database = sqlite3.connect("db")
database.execute("begin exclusive")
os.write(writing, b"x")
os.wait()
