"""Check reports, comparisons and the matrix as text, Markdown, HTML, JUnit or JSON."""
