"""This package holds everything that can move a score.

`plans` is the one mechanism, and the rest are its changes.
"""
