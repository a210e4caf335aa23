"""Ask a database a question."""
