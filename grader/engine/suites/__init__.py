"""A lab's suites as checks: whose files count, what the verdicts are, and who may see what."""
