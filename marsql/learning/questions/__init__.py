"""Synthetic questions: queries over connected tables, each with a plain wording made by rule."""
