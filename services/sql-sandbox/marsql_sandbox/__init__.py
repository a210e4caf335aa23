"""The sandbox: the only code that touches a database of the user."""
