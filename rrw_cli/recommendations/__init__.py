"""Ranked lists of related items, and the evidence for their entries."""
