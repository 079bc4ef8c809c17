"""Error replies: what they mean, and whether they are well formed."""
