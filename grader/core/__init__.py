"""This package holds the values that the stages pass, errors, text and files."""
