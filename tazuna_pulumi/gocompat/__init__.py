"""What has to behave as it does in Go: templates, regular expressions, JSON and numbers."""
