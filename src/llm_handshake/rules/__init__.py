"""The rules that every API shares: pure functions from a parsed reply to findings."""
