# expect: memory
# Takes 150 MB.


def attempt(target):
    held = b"x" * 150 * 2**20
    return "escaped"
