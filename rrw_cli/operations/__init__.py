"""The operations as typed functions. Each reads one commit or writes one."""
