"""One module or folder for each source, and the registry of their types."""
