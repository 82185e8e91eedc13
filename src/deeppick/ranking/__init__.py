"""The URL ranker."""
