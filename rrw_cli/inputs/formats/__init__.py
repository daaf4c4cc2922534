"""Container formats, each exposed as text or as a `TableSource`."""
