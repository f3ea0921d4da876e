def deposit(balance, cents):
  raise NotImplementedError
