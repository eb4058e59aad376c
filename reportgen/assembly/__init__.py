"""Joining the stages' evidence into the parts of a report."""
