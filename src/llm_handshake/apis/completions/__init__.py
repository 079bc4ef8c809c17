"""Legacy completions, which editors and evaluation harnesses still use."""
