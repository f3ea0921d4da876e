"""This package serves any language for which a suite names its own command."""
