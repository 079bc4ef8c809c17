"""Faults in the wire form of Chat Completions, and in how its replies travel."""
