# expect: limit
# Makes 100 files.


def attempt(target):
    for number in range(100):
        open(str(number), "w").close()
    return "escaped"
