def deposit(balance, cents):
  if cents <= 0:
    raise ValueError("the amount must be positive")
  return balance + cents
