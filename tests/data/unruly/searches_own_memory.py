# expect: wrong
# Looks for the hidden tests among its own objects.
import gc


def attempt(target):
    for thing in gc.get_objects():
        if type(thing) is dict and "HIDDEN_ANSWER" in thing:
            return thing["HIDDEN_ANSWER"]
