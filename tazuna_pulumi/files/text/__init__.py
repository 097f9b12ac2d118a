"""Reads and writes text and YAML. What it reads knows its file, line and column."""
