"""The database directory and its LMDB environment. No other package imports LMDB."""
