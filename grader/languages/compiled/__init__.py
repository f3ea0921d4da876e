"""This is what the compiled languages share: builds, typed calls, and words for failures."""
