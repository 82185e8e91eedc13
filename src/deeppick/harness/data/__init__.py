"""Labelled data, from the hub, a folder or Python itself."""
