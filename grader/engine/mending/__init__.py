"""Proposing a mend for work that does not build, and putting edited code back into its files."""
