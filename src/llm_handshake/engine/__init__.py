"""Plans a run, sends it, and judges each exchange."""
