"""Keyword proposals for an item, from the keywords of related items (Franke 2007, 3.3.2)."""
