"""Which programs are more alike than their class makes likely.

`statements` reads a file, `features` turns a program into things that it may share with another,
`scoring` weighs those by their rarity, `ranking` flags pairs, and `explaining` says why.
"""
