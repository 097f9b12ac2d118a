"""HTTP requests and runs of tools, for providers and the cluster alike. Each has a time limit."""
