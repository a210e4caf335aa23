"""The kinds of database. Each package here holds all that is particular to one."""
