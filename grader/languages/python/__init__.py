"""This package grades Python."""
