"""This is what runs on the student's side of the trust line.

This package is loaded by itself into a clean interpreter, under another name. So it uses only
the standard library and relative imports, and nothing that it says is trusted once student code
has run.
"""
