"""`init --ci`: a workflow that checks, previews, deploys and keeps the cluster in step."""
