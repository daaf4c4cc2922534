"""Export: the edges, levels, walks and items of a database as output columns."""
