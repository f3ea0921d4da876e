"""This package grades C++."""
