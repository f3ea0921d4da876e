"""This package runs stored work and scores it, by the kit that is in force."""
