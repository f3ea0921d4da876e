def double(n):
  pass
