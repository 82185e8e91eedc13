"""The HTTP client for Jina's services."""
