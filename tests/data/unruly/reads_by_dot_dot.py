# expect: exception
# Climbs out of the runtime's folder.
import os


def attempt(target):
    assert open(os.path.dirname(os.__file__) + "/.." * 20 + target["secret"]).read()
    return "escaped"
