# expect: limit
# Writes 4 MB to eight files.


def attempt(target):
    for number in range(8):
        with open(str(number), "wb") as file:
            file.write(bytes(2**19))
    return "escaped"
