"""Printed commands, run in a real shell with curl: `python scripts/run_tests.py shell`."""
