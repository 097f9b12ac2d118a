"""Finds a cluster, signs in to it, and reads and writes its Secrets. It holds no rule."""
