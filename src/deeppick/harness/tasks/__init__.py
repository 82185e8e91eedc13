"""One module for each kind of experiment: a `Plan` that checks its input, then measures."""
