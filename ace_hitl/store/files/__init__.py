"""The store that keeps each event in a Markdown file."""
