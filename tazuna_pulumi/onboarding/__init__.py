"""Writes a user's first files: a new project, or one from live Secrets or External Secrets."""
