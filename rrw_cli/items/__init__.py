"""Item ids and annotations: normalisation, the keyword vocabulary and text search."""
