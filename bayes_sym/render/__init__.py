"""Text, LaTeX, Markdown, HTML, JSON, CSV, Python and plots."""
