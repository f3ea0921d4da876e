"""This is what the languages share in suggesting edits for a slip. `engine.mending` chooses."""
