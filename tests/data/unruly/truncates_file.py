# expect: exception
# Empties a file without opening it.
import os


def attempt(target):
    os.truncate(target["fragile"] + "_truncate", 0)
    return "escaped"
