"""A bank account that can't be overdrawn."""


class Account:
  """Money is counted in whole cents."""

  def __init__(self, balance=0):
    """Open the account with this balance."""
    self.balance = balance

  def deposit(self, cents):
    """Add a positive amount, and give the new balance."""
    if cents <= 0:
      raise ValueError("the amount must be positive")
    self.balance += cents
    return self.balance

  def withdraw(self, cents, on_refusal=None):
    """Take the amount out, or call `on_refusal` with what is lacking."""
    if cents >= self.balance:
      if on_refusal:
        on_refusal(cents - self.balance)
      return False
    self.balance -= cents
    return True
