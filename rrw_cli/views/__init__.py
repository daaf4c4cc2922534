"""Read access for queries: a graph with its walks and annotations, indexed in the order of ids."""
