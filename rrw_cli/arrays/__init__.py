"""Data structures and algorithms on flat NumPy arrays, independent of graphs and storage."""
