"""This makes checks of suites: whose files count, what the verdicts are, and who may see what."""
