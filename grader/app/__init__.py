"""The command line, the portal and `doctor`."""
