"""Verdicts, actions, removal and trust: pure functions of frozen evidence, on unrounded numbers."""
