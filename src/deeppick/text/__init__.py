"""Spans of the original text, and the ways to find them."""
