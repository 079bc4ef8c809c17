"""The model list, and one model's entry."""
