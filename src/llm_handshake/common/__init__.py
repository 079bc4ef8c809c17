"""Small helpers that every layer uses: errors, files, redaction and phrases."""
