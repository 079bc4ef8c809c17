"""Faults in the wire form of the Responses API."""
