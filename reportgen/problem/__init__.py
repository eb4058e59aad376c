"""Joining a model and its tables, and proving that they belong together."""
