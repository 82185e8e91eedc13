"""Reports: one list of blocks, rendered for the terminal, Markdown, HTML and LaTeX."""
