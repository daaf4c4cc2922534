"""Writing and verifying whole tables: the first build, compaction and the walks."""
