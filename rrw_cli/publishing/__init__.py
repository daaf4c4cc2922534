"""The public part of a database: its view, the queries on it and its static files."""
