"""Replaying an unmodified program's randomness, and searching it for a particular play."""
