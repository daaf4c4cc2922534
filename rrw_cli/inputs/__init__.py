"""Readers that convert files and in-memory data into batches of baskets or edges.

`formats` exposes a container (CSV, Parquet, a data frame) as rows and columns, `forms` interprets
them (baskets, edges, a matrix), and `parsing` has the steps that both share.
"""
