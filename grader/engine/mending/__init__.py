"""This proposes a mend for work that does not build, and puts edited code back into its files."""
