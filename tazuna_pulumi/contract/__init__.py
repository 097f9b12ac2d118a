"""What a provider implements, and the tools that it may use. It may change between releases."""
