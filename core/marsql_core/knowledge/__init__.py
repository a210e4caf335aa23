"""Finding what, of all that is known about a database, bears on one question."""
