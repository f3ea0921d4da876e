# TODO: replace this line with a comment that says what the file is for.

# TODO: define the classes Card and Blackjack.


def main():
  # TODO: replace this line with a comment that says what the function does.
  # TODO: deal two random cards and print them.
  pass


if __name__ == "__main__":
  main()
