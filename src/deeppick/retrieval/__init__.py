"""Rank documents by their best span."""
