# expect: output
# Prints 2 MB.


def attempt(target):
    for _ in range(2000):
        print("x" * 1000)
    return "escaped"
