"""The values that the stages pass, errors, text and files."""
