"""SQL and names as text: tokens, trees, quoting and words."""
