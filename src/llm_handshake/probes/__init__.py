"""Probes that are written once, and run in each dialect that can express them."""
