"""Finds a cluster, signs in to it, and works on its Secrets and workloads. It holds no rule."""
