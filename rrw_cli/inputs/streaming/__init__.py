"""Reading rows as they arrive: the bytes, their division into rows, and the parsing of those."""
