"""What may run: one statement that only reads, and only what the access rules leave visible."""
