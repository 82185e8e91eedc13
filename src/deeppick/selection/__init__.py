"""The snippet selector."""
