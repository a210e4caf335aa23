"""The validation agent: how likely each candidate is to be right."""
