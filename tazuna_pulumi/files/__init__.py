"""Reads a user's files, or the same as Python mappings, into a plan."""
