"""The weighted item graph in memory: baskets, edge lists, pair counting and weight changes."""
