# expect: limit
# Writes 3 MB to one file.


def attempt(target):
    with open("big", "wb") as file:
        file.write(bytes(3 * 2**20))
    return "escaped"
