"""A marsql plug-in with one of each kind, each in a file of its own."""
