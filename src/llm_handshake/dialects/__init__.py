"""The APIs that carry a conversation. Each folder has all that is particular to one of them."""
