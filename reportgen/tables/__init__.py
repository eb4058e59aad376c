"""Reading table files and giving their cells types."""
