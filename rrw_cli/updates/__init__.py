"""Changing a database incrementally: from a request to a changeset, to patches, to a commit."""
