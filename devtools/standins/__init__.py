"""Stand-ins for the two programs that no package registry has: op and the Kubernetes plugin."""
