"""What --evidence adds to a report: each exchange, and the place of each finding in it."""
