"""This is what the compiled languages share: sandboxed builds, typed calls, and words for failures."""
