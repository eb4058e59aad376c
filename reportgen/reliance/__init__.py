"""What the user's model leans on."""
