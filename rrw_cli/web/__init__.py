"""The read-only HTTP server: the search page, the JSON API and the snippet."""
