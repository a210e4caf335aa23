"""The grounding agent: which tables and columns a question needs."""
