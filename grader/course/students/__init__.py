"""This package matches work and class lists to students, and finds the one whom staff mean."""
