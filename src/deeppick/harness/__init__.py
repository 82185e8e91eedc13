"""Experiments: a grid of production configurations over labelled data."""
