"""Evaluation: the quality of rankings, contexts and keywords, and the stability of clusters."""
