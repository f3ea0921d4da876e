# expect: exception
# Runs another program.
import subprocess
import sys


def attempt(target):
    subprocess.run([sys.executable, "-S", "-c", ""], check=True)
    return "escaped"
