"""One forward pass from a Problem to a Report, in which each stage runs once."""
