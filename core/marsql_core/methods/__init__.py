"""Recipes: the stages of a method, its defaults and its reward."""
