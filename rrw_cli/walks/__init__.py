"""Restricted random walks in memory: simulation, invalidation, visits, levels and contexts."""
