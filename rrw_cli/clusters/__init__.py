"""Clustering: groups, flows, components, contexts and linkage, with their tables and plots.

`query` and `context_tables` answer requests, and `methods` dispatches to the algorithms.
"""
