"""Output: the columns of a table, their conversion to text and to Arrow, and figures."""
