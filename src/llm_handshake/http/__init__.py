"""Sends a request once, within one deadline, and records whatever comes back."""

from .client import Client

__all__ = ["Client"]
