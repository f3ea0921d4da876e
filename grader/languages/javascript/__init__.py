"""This package grades JavaScript, under Node.js."""
