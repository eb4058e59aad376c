"""The finished report as plain data."""
