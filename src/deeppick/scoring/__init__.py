"""Scorers: index spans, then score questions against the index."""
