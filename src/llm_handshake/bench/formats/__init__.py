"""Bench reports and their comparisons as text, Markdown, HTML or JSON."""
