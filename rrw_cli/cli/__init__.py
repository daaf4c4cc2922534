"""The command line: each command parses, calls an operation and prints."""
