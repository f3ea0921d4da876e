"""This package holds the command line, the portal and `doctor`."""
