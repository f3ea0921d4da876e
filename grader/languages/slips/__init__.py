"""What the languages share in suggesting edits for a slip. `engine.mending` chooses among them."""
