"""Confirmed answers, and finding those that bear on a new question."""
