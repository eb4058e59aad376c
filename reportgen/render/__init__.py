"""Reports as pages and files. Nothing here decides anything."""
