- args: two.txt
  files:
    two.txt: [first, second]
  output: 2
