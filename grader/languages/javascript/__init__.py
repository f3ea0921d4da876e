"""JavaScript, under Node.js."""
