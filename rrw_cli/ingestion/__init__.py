"""From input rows to arrays: the ledger, pseudonyms for baskets, and the ingestion rules."""
