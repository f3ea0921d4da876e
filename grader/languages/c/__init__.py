"""This package grades C."""
