"""This package grades Java."""
