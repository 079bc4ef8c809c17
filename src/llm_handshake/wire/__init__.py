"""Requests and replies as values, whatever the API. Nothing here does I/O."""
