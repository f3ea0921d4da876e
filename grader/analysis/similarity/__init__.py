"""This finds the programs that are more alike than their class makes likely.

`statements` reads a file, `live_code` keeps the part that does the work, and `features` turns that
into things that a program may share with another. `scoring` weighs those by their rarity and flags
pairs, and `explaining` says why.
"""
