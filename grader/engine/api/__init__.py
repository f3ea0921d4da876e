"""This is what a lab's tests see: `student`, `reference`, `compare`, dialogues and plays."""
