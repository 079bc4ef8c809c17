"""Faults in the wire form of the Messages API."""
