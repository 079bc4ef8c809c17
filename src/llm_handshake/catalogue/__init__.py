"""Everything that the tool knows by name: APIs, probes and rules."""
