"""This is what is read from source in any language: syntax trees, style and structure."""
